#include "base/json.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/imaging/image_file.h"
#include "support/dicom_writer.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

struct MeasuredRow {
    WorldPoint centre;
    int slice;
    double volume_mm3;
    double mean_hu;
    std::string type;
};

std::vector<MeasuredRow> measured_rows(const fs::path& findings) {
    std::vector<MeasuredRow> rows;
    read_table(findings, {{"coordX"}, {"coordY"}, {"coordZ"}, {"slice"}, {"volume_mm3"}, {"mean_hu"}, {"type"}},
               [&](const TableRow& row) {
                   if (row.has(4)) {
                       rows.push_back({{row.number(0), row.number(1), row.number(2)},
                                       static_cast<int>(row.number(3)),
                                       row.number(4),
                                       row.number(5),
                                       std::string(row.text(6))});
                   }
               });
    return rows;
}

void expect_label_matches(const MeasuredRow& row, int label, const CtVolume& labels, const CtVolume& hu) {
    double count = 0;
    double sum_hu = 0;
    hu.grid().box_around(row.centre, 40).for_each([&](const Index& i) {
        count += labels[i] == label ? 1 : 0;
        sum_hu += labels[i] == label ? hu[i] : 0;
    });
    EXPECT_EQ(labels.at(row.centre, 0), label);
    EXPECT_NEAR(count * hu.grid().voxel_volume_mm3(), row.volume_mm3, 0.1);
    EXPECT_NEAR(sum_hu / count, row.mean_hu, 0.1);
}

/// A phantom that was scanned prone and feet first, with its slices numbered backwards from 500.
class Export : public testing::Test {
protected:
    void SetUp() override {
        write_series(stored, folder / "scan",
                     [](int z, SliceFile& slice) { slice.tags["InstanceNumber"] = std::to_string(500 - z); });
    }

    [[nodiscard]] Finished detect(std::vector<std::string> more) const {
        more.insert(more.begin(), {"detect", folder / "scan", "--out", folder / "out"});
        return nodulekit(more);
    }
    [[nodiscard]] fs::path output(const std::string& suffix) const { return folder / ("out/1.2.3.4" + suffix); }

    Scratch folder;
    Phantom phantom = small_phantom();
    CtVolume stored = stored_as(phantom.scan.hu, {0, 1, 2}, {1, 1, 0});
};

TEST_F(Export, TheTableTheLabelMapAndTheMarkupsAgree) {
    const Finished run = detect({"--export", "slicer,nifti"});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_FALSE(fs::exists(output(".report.html")));
    const std::vector<MeasuredRow> rows = measured_rows(folder / "out/findings.csv");
    const CtVolume labels = read_image_file(output(".labels.nii.gz"));
    ASSERT_EQ(labels.size(), stored.size());
    EXPECT_LT(length(labels.grid().to_world(labels.size()) - stored.grid().to_world(stored.size())), 0.01);
    const Json points = read_json(output(".mrk.json")).at("markups").at(0).at("controlPoints");
    ASSERT_EQ(points.size(), rows.size());
    ASSERT_GE(rows.size(), 4);
    for (std::size_t i = 0; i < 4; ++i) {
        expect_label_matches(rows[i], static_cast<int>(i + 1), labels, stored);
        EXPECT_EQ(rows[i].slice, 500 - stored.grid().to_index(rows[i].centre).z);
        EXPECT_NEAR(points[i].at("position").at(0), rows[i].centre.x, 1e-3);
    }
    for (const auto& [nodule, kind] : phantom.nodules) {
        const MeasuredRow row =
            std::ranges::min(rows, {}, [&](const MeasuredRow& r) { return length(r.centre - nodule.centre); });
        EXPECT_EQ(row.type, kind == NoduleKind::ground_glass ? "ground-glass" : "solid");
        EXPECT_NEAR(std::cbrt(row.volume_mm3 * 1.91), nodule.diameter_mm, 1.5) << name_of(kind);
    }
}

TEST_F(Export, APreparedCaseRemembersHowItsScanWasStored) {
    ASSERT_EQ(detect({"--export=nifti"}).status, 0);
    ASSERT_EQ(nodulekit({"preprocess", folder / "scan", "--out", folder / "case"}).status, 0);
    ASSERT_EQ(nodulekit({"detect", folder / "case", "--out", folder / "again", "--export=nifti"}).status, 0);
    EXPECT_EQ(contents(folder / "again/findings.csv"), contents(folder / "out/findings.csv"));
    EXPECT_TRUE(contents(folder / "again/1.2.3.4.labels.nii.gz") == contents(output(".labels.nii.gz")));
}

TEST_F(Export, ATiltedScansLabelsLieOnItsFindings) {
    write_series(stored, folder / "scan", [](int /*z*/, SliceFile& slice) {
        slice.tags["ImageOrientationPatient"] = R"(1\0\0\0\0.984808\0.173648)";
    });
    ASSERT_EQ(detect({"--export=nifti"}).status, 0);
    EXPECT_EQ(read_image_file(output(".labels.nii.gz")).at(measured_rows(folder / "out/findings.csv").at(0).centre, 0),
              1);
}

TEST_F(Export, OnlyDicomObjectsNameThePatient) {
    ASSERT_EQ(detect({}).status, 0);
    EXPECT_FALSE(fs::exists(output(".sr.dcm")));
    const Finished run = detect({"--export=sr,slicer", "--verbose"});  // A rerun adds what is missing.
    ASSERT_EQ(run.status, 0) << run.err;
    std::vector<fs::path> files = list_files(folder / "out");
    EXPECT_THAT(files, SizeIs(8));
    files.push_back(folder / "out/.records/1.2.3.4.json");
    files.push_back(folder.file("log", run.out + run.err));
    for (const fs::path& file : files) {
        for (const char* secret : {patient_name, patient_id, study_date}) {
            EXPECT_EQ(contents(file).contains(secret), file.extension() == ".dcm") << file << secret;
        }
    }
    ASSERT_EQ(detect({"--export=none", "--force"}).status, 0);
    EXPECT_THAT(list_files(folder / "out"), SizeIs(3)) << "no export of the earlier run may stay";
}

TEST_F(Export, DicomObjectsPassTheValidator) {
    if (shell("command -v dciodvfy").status != 0) {
        GTEST_SKIP() << "needs dciodvfy, from dicom3tools";
    }
    const auto expect_valid = [&](const std::string& suffix, const std::string& kind) {
        EXPECT_THAT(shell(std::format("dciodvfy '{}'", output(suffix).string())).err,
                    AllOf(HasSubstr(kind), Not(HasSubstr("Error"))));
    };
    ASSERT_EQ(detect({"--export=sr,seg"}).status, 0);
    expect_valid(".seg.dcm", "Segmentation");
    expect_valid(".sr.dcm", "Comprehensive3DSR");
    ASSERT_EQ(detect({"--export=sr,seg", "--threshold=1", "--force"}).status, 0);
    EXPECT_FALSE(fs::exists(output(".seg.dcm")));
    expect_valid(".sr.dcm", "Comprehensive3DSR");
    fs::remove_all(folder / "scan");
    write_multi_frame(stored, folder / "scan/volume");
    ASSERT_EQ(detect({"--export=sr", "--force"}).status, 0);
    expect_valid(".seg.dcm", "Segmentation");
}

TEST_F(Export, DicomObjectsNeedADicomSourceThatCanBeReferredTo) {
    write_image_file(stored, folder / "a.nii");
    const Finished other = nodulekit({"detect", folder / "a.nii", "--out", folder / "other", "--export=seg,slicer"});
    EXPECT_THAT(other.err, HasSubstr("a.nii: gets no DICOM SR or SEG"));
    EXPECT_TRUE(fs::exists(folder / "other/a.mrk.json"));
    write_series(stored, folder / "scan", [](int /*z*/, SliceFile& slice) { slice.tags["FrameOfReferenceUID"] = ""; });
    const Finished stripped = detect({"--export=html,seg"});
    EXPECT_EQ(stripped.status, 1);
    EXPECT_THAT(stripped.err, HasSubstr("which has no FrameOfReferenceUID"));
    EXPECT_THAT(list_files(folder / "out"), IsEmpty());
    EXPECT_EQ(detect({"--export=pdf"}).status, 2);
}

}  // namespace
}  // namespace nodulekit::test
