#include "base/json.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/imaging/image_file.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Program, UsageErrorsExitWithTwo) {
    for (const std::vector<std::string>& arguments :
         std::vector<std::vector<std::string>>{{},
                                               {"detekt"},
                                               {"detect", "scan"},
                                               {"detect", "scan", "--out", "x", "--device", "gpu"},
                                               {"phantom", "--out", "x", "--count", "0"}}) {
        EXPECT_EQ(nodulekit(arguments).status, 2);
    }
    EXPECT_THAT(nodulekit({"--help"}).out, HasSubstr("not a medical device"));
}

TEST(Preprocess, TakesALuna16FolderAsItComes) {
    const Scratch folder;
    const Phantom phantom = small_phantom();
    write_image_file(phantom.scan.hu, folder / "luna/subset3/a.mhd");
    write_image_file(small_phantom(1, 0).scan.hu, folder / "luna/subset7/b.mhd");
    write_image_file(CtVolume(phantom.scan.hu.grid(), 3), folder / "luna/seg-lungs-LUNA16/a.mhd");
    const std::string inside = annotation_row("a", phantom.nodules[0].nodule);
    const std::string in_the_corner = annotation_row("a", {phantom.scan.hu.grid().origin(), 5});
    std::ignore =
        folder.file("luna/annotations.csv", std::format("{}\n{}\n{}\n", annotations_header, inside, in_the_corner));
    std::ignore = folder.file("luna/evaluationScript/annotations/annotations_excluded.csv",
                              std::format("{}\nb,1,2,3,-1\n", annotations_header));

    const std::vector<std::string> command{"preprocess", folder / "luna", "--out", folder / "luna/cases", "--pictures"};
    const Finished run = nodulekit(command);
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, HasSubstr("outside the search region"));
    const Case a = load_case(folder / "luna/cases/a.safetensors");
    EXPECT_EQ(a.subset, 3);
    EXPECT_THAT(a.labels.value_or(Labels{}).nodules, SizeIs(2));
    EXPECT_THAT(load_case(folder / "luna/cases/b.safetensors").labels.value_or(Labels{}).excluded, SizeIs(1));
    EXPECT_TRUE(fs::exists(folder / "luna/cases/a.png"));

    EXPECT_THAT(nodulekit(command).err, HasSubstr("2 up to date already"));
    std::ignore = folder.file("luna/annotations.csv", std::format("{}\n{}\n", annotations_header, inside));
    EXPECT_THAT(nodulekit(command).err,
                AllOf(HasSubstr("a.safetensors: was made from other"), HasSubstr("1 up to date")));
}

TEST(Preprocess, AFullDiskLeavesNoHalfCase) {
    const Scratch folder;
    write_image_file(small_phantom().scan.hu, folder / "a.mha");
    const std::vector<std::string> command{"preprocess", folder / "a.mha", "--out", folder / "cases"};
    const Finished full = nodulekit(command, "ulimit -f 1000;");
    EXPECT_EQ(full.status, 1);
    EXPECT_THAT(full.err, HasSubstr("a.safetensors: File too large"));
    EXPECT_TRUE(fs::is_empty(folder / "cases"));
    EXPECT_EQ(nodulekit({"phantom", "--out", folder / "phantoms", "--scale=0.6", "--format=nii.gz"}, "ulimit -f 1000;")
                  .status,
              1);
    EXPECT_EQ(nodulekit(command).status, 0);
}

TEST(Evaluate, PrintsJsonWritesFilesAndWarnsOfTheWrongList) {
    const Scratch folder;
    const fs::path good =
        folder.file("good.csv", "seriesuid,coordX,coordY,coordZ,probability\na,0,0,1,0.9\na,50,0,0,0.2\nz,0,0,0,1\n");
    const fs::path poor = folder.file("poor.csv", "seriesuid,coordX,coordY,coordZ,probability\na,9,9,9,0.9\n");
    const std::vector<std::string> command{
        "evaluate",
        good,
        poor,
        "--json",
        "--out",
        folder / "out",
        "--series",
        folder.file("list.csv", "a\nb\n"),
        "--annotations",
        folder.file("n.csv", "seriesuid,coordX,coordY,coordZ,diameter_mm\na,0,0,0,6\nb,1,2,3,8\n")};
    const Finished run = nodulekit(command, "LD_DEBUG=files");
    ASSERT_EQ(run.status, 0);
    EXPECT_FALSE(run.err.contains("libtorch")) << "evaluate must not wait for LibTorch";
    EXPECT_THAT(run.err, HasSubstr("1 of its 2 series are not in the list"));
    EXPECT_THAT(run.err, HasSubstr("1 of the 2 listed series have no mark"));
    const Json score = parse_json(run.out);
    EXPECT_EQ(score.at("cpm"), 0.5);
    EXPECT_EQ(score.at("sensitivities"), Json(std::vector(7, 0.5)));
    EXPECT_THAT(
        (std::array<int, 3>{score.at("true_positives"), score.at("false_positives"), score.at("false_negatives")}),
        ElementsAre(1, 1, 1));
    EXPECT_EQ(score.at("files").at(1).at("cpm"), 0);
    EXPECT_THAT(contents(folder / "out/froc.svg"), AllOf(HasSubstr("good.csv"), HasSubstr("poor.csv")));
    EXPECT_THAT(contents(folder / "out/missed.csv"), HasSubstr("b,1.000,2.000,3.000,8.000," + good.string()));
    EXPECT_THAT(nodulekit(command).err, HasSubstr("--force"));
}

TEST(Transplant, MakesATestSetThatScoresOnlyTheTransplants) {
    if (real_data().empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const Scratch folder;
    ASSERT_EQ(nodulekit({"phantom", "--out", folder / "hosts", "--format=case"}).status, 0);
    const fs::path host = folder / "hosts/phantom-0-000.safetensors";
    const std::string before = contents(host);
    ASSERT_EQ(nodulekit({"transplant", host, "--crops", real_data() / "nodules", "--subset=8", "--per-scan=31", "--out",
                         folder / "set"})
                  .status,
              0);
    EXPECT_TRUE(contents(host) == before);
    const auto labels = read_labels(folder / "set/annotations.csv", folder / "set/annotations_excluded.csv");
    ASSERT_THAT(labels, SizeIs(3));
    const auto& [id, own] = *labels.begin();
    EXPECT_THAT(own.excluded, SizeIs(4));
    const Case grafted = load_case(folder / "set" / (id + ".safetensors"));
    const Case plain = load_case(host);
    EXPECT_GE(
        std::ranges::count_if(
            own.nodules, [&](const Nodule& n) { return grafted.hu.at(n.centre, 0) > plain.hu.at(n.centre, 0) + 100; }),
        27);
}

}  // namespace nodulekit::test
