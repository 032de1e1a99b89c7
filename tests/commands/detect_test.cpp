#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/detect/model.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/imaging/image_file.h"
#include "support/dicom_writer.h"

namespace nodulekit::test {
namespace {

void expect_same_findings(const std::vector<Finding>& found, const std::vector<Finding>& expected, double mm,
                          double probability) {
    ASSERT_GE(std::min(found.size(), expected.size()), 4);
    for (const Finding& finding : std::span(expected).first(std::min<std::size_t>(expected.size(), 8))) {
        const Finding twin =
            std::ranges::min(found, {}, [&](const Finding& f) { return length(f.centre - finding.centre); });
        EXPECT_LT(length(twin.centre - finding.centre), mm);
        EXPECT_NEAR(twin.probability, finding.probability, probability);
    }
}

CtVolume head_ct() {
    CtVolume head(Grid::centred({100, 100, 60}, {}, {{{2, 0, 0}, {0, 2, 0}, {0, 0, 3}}}));
    head.grid().box().for_each(
        [&](const Index& i) { head[i] = length(head.grid().to_world(i) - WorldPoint{}) < 85 ? 30 : -1000; });
    return head;
}

}  // namespace

TEST(Detect, FindsTheDemoPhantomsNodules) {
    const Scratch folder;
    ASSERT_EQ(nodulekit({"phantom", "--out", folder / "scans"}).status, 0);
    const Finished run = nodulekit({"detect", folder / "scans", "--out", folder / "out"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.out, testing::ContainsRegex("phantom-0-000: [4-9] findings"));
    EXPECT_TRUE(
        contents(folder / "out/findings.csv").starts_with("seriesuid,coordX,coordY,coordZ,probability,diameter_mm"));
    EXPECT_TRUE(contents(folder / "out/phantom-0-000.png").starts_with("\x89PNG"));
    const std::vector<Finding> found = read_findings(folder / "out/findings.csv").at("phantom-0-000");
    const std::vector<Nodule> nodules = read_annotations(folder / "scans/annotations.csv").at("phantom-0-000");
    for (const Nodule& nodule : nodules) {
        EXPECT_GE(best_hit(found, nodule), found.at(3).probability);
    }
}

TEST(Detect, RanksRealNodulesFirst) {
    const fs::path data = real_data();
    if (data.empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const Scratch folder;
    ASSERT_EQ(nodulekit({"detect", data / "scans", "--out", folder / "out"}).status, 0);
    const auto annotations = read_annotations(data / "luna16/annotations.csv");
    const auto findings = read_findings(folder / "out/findings.csv");
    ASSERT_THAT(findings, SizeIs(2));
    for (const auto& [series, found] : findings) {
        double best = 0;
        for (const Nodule& nodule : annotations.at(series)) {
            EXPECT_GT(best_hit(found, nodule), Model::open(bundled_model()).info.threshold);
            best = std::max(best, best_hit(found, nodule));
        }
        EXPECT_EQ(best, found.front().probability);
    }
}

TEST(Detect, GivesOneAnswerForEveryFormOfAScan) {
    const Scratch folder;
    const Phantom phantom = small_phantom();
    const CtVolume& hu = phantom.scan.hu;
    write_image_file(hu, folder / "in/clean.mhd");
    write_image_file(stored_as(hu, {0, 1, 2}, {1, 1, 0}), folder / "in/=ras.nii.gz");
    write_image_file(stored_as(hu, {2, 0, 1}, {1, 0, 0}), folder / "in/turned.nrrd");
    write_series(stored_as(hu, {0, 1, 2}, {1, 0, 1}), folder / "in/feet first",
                 [](int /*z*/, SliceFile& slice) { slice.padding = -2000; });
    ASSERT_EQ(nodulekit({"preprocess", folder / "in/feet first", "--out", folder / "case"}).status, 0);
    const Finished run = nodulekit({"detect", folder / "in", "--out", folder / "out", "--verbose"});
    ASSERT_EQ(run.status, 0) << run.err;
    ASSERT_EQ(nodulekit({"detect", folder / "case", "--out", folder / "from case"}).status, 0);

    const auto findings = read_findings(folder / "out/findings.csv");
    for (const char* id : {"=ras", "turned", "1.2.3.4"}) {
        expect_same_findings(findings.at(id), findings.at("clean"), 0.3, 0.03);
    }
    expect_same_findings(read_findings(folder / "from case/findings.csv").at("1.2.3.4"), findings.at("1.2.3.4"), 1e-9,
                         1e-9);
    read_table(folder / "out/findings.csv", {{"coordX"}, {"lung"}}, [&](const TableRow& row) {
        if (const double leftwards = row.number(0) - hu.grid().centre().x; std::abs(leftwards) > 20) {
            EXPECT_EQ(row.text(1), leftwards > 0 ? "left" : "right");
        }
    });
    for (const std::string& text :
         {run.out, run.err, contents(folder / "out/scans.csv"), contents(folder / "case/1.2.3.4.safetensors")}) {
        EXPECT_EQ(std::min(text.find(patient_name), text.find(patient_id)), std::string::npos);
    }
}

TEST(Detect, GivesOneAnswerTiledOrWhole) {
    const Scratch folder;
    write_image_file(small_phantom().scan.hu, folder / "a.mha");
    for (const std::string megavoxels : {"1000", "3"}) {
        ASSERT_EQ(nodulekit({"detect", folder / "a.mha", "--out", folder / megavoxels, "--precision", "fp32", "--set",
                             "proposer.tile_megavoxels=" + megavoxels})
                      .status,
                  0);
    }
    const std::vector<Finding> whole = read_findings(folder / "1000/findings.csv").at("a");
    const std::vector<Finding> tiled = read_findings(folder / "3/findings.csv").at("a");
    EXPECT_EQ(tiled.size(), whole.size());
    expect_same_findings(tiled, whole, 0.01, 1e-3);
}

TEST(Detect, ABadInputGetsOneLineAndLeavesNothing) {
    const Scratch folder;
    write_image_file(head_ct(), folder / "head.nii");
    write_series(head_ct(), folder / "mr", [](int /*z*/, SliceFile& slice) { slice.tags["Modality"] = "MR"; });
    fs::create_directory(folder / "empty");
    for (const char* name : {"notes.txt", "junk.mhd", "junk.nii.gz", "junk.nrrd", "junk.dcm", "junk.safetensors"}) {
        std::ignore = folder.file(name, "some text\n");
    }
    for (const auto& [name, cause] :
         std::map<std::string, std::string>{{"absent.nii", "No such file"},
                                            {"head.nii", "no lungs"},
                                            {"mr", "MR, not CT"},
                                            {"empty", "holds no DICOM"},
                                            {"notes.txt", "is not a DICOM"},
                                            {"junk.mhd", "header is damaged"},
                                            {"junk.nii.gz", "header is damaged"},
                                            {"junk.nrrd", "header is damaged"},
                                            {"junk.dcm", "not readable as DICOM"},
                                            {"junk.safetensors", "not a safetensors file"}}) {
        for (const char* command : {"detect", "preprocess"}) {
            const Finished run = nodulekit({command, folder / name, "--out", folder / "out"});
            EXPECT_EQ(run.status, 1);
            EXPECT_THAT(split(trim(run.err), '\n'), ElementsAre(AllOf(HasSubstr(name), HasSubstr(cause))));
            EXPECT_EQ(run.out, "");
            EXPECT_FALSE(fs::exists(folder / "out"));
        }
    }
}

TEST(Detect, ASeriesWithoutLungsIsListedBesideTheOthers) {
    const Scratch folder;
    for (const std::string series : {"1.2.3.4", "1.2.3.5", "1.2.3.6"}) {
        write_series(series == "1.2.3.5" ? head_ct() : small_phantom().scan.hu, folder / "study",
                     [&](int /*z*/, SliceFile& slice) { slice = {series + "-" + slice.name, series}; });
    }
    const Finished run = nodulekit({"detect", folder / "study", "--out", folder / "out"});
    EXPECT_EQ(run.status, 0);
    EXPECT_THAT(run.err, HasSubstr("skipped series 1.2.3.5"));
    EXPECT_THAT(contents(folder / "out/scans.csv"),
                AllOf(HasSubstr("1.2.3.4,done"), HasSubstr("1.2.3.6,done"), HasSubstr("1.2.3.5,skipped")));
}

TEST(Detect, ABatchOutlivesABadScanAndARerunDoesOnlyWhatIsMissing) {
    const Scratch folder;
    write_image_file(small_phantom(0, 0).scan.hu, folder / "in/a.mha");
    std::ignore = folder.file("in/b.mha", "damaged");
    write_image_file(small_phantom(2).scan.hu, folder / "in/c.mha");
    const std::vector<std::string> command{"detect", folder / "in", "--out", folder / "out", "--threshold", "1"};
    EXPECT_EQ(nodulekit(command).status, 1);
    EXPECT_THAT(contents(folder / "out/scans.csv"),
                AllOf(HasSubstr("a,done,0"), HasSubstr("b,failed"), HasSubstr("c,done")));

    const fs::file_time_type drawn = fs::last_write_time(folder / "out/a.png");
    write_image_file(small_phantom(1).scan.hu, folder / "in/b.mha");
    EXPECT_EQ(nodulekit(command).status, 0);
    EXPECT_EQ(fs::last_write_time(folder / "out/a.png"), drawn);
    EXPECT_THAT(read_findings(folder / "out/findings.csv"), SizeIs(3));
    EXPECT_THAT(contents(folder / "out/scans.csv"), Not(HasSubstr("failed")));
}

TEST(Detect, OverwritesNothingWithoutForce) {
    const Scratch folder;
    write_image_file(small_phantom().scan.hu, folder / "a.mha");
    const auto run_with = [&](const std::string& option) {
        return nodulekit({"detect", folder / "a.mha", "--out", folder / "out", option});
    };
    std::ignore = folder.file("out/findings.csv", "someone's work\n");
    EXPECT_THAT(run_with("-q").err, HasSubstr("--force"));
    EXPECT_EQ(contents(folder / "out/findings.csv"), "someone's work\n");

    ASSERT_EQ(run_with("--force").status, 0);
    const std::string table = contents(folder / "out/findings.csv");
    EXPECT_THAT(run_with("--set=rescorer.views=1").err, HasSubstr("other settings"));
    write_image_file(small_phantom(1).scan.hu, folder / "a.mha");
    EXPECT_THAT(run_with("-q").err, HasSubstr("differs from the scan with its id"));
    EXPECT_EQ(contents(folder / "out/findings.csv"), table);

    std::ignore = folder.file("out/findings.csv", table + "a,1,2,3,0.5,4,added by hand\n");
    EXPECT_THAT(run_with("-q").err, HasSubstr("findings.csv: already exists"));
}

TEST(Detect, ADamagedModelIsAnError) {
    const Scratch folder;
    write_image_file(small_phantom().scan.hu, folder / "a.mha");
    Model model = Model::open(bundled_model());
    model.weights.erase("proposer.head.bias");
    model.save(folder / "model");
    const Finished run = nodulekit({"detect", folder / "a.mha", "--out", folder / "out", "--model", folder / "model"});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("model: tensor proposer.head.bias is missing"));
    EXPECT_FALSE(fs::exists(folder / "out"));
}

}  // namespace nodulekit::test
