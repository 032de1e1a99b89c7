#include "support/support.h"

namespace nodulekit::test {
namespace {

class Reproduce : public testing::Test {
protected:
    /// Two subsets of two phantoms.
    void SetUp() override {
        ASSERT_EQ(nodulekit({"phantom", "--out", folder / "luna 16", "--count=4", "--scale=0.6"}).status, 0);
        std::ignore = folder.file("luna 16/annotations_excluded.csv", "seriesuid,coordX,coordY,coordZ,diameter_mm\n");
        for (std::size_t i = 0; const fs::path& file : list_files(folder / "luna 16")) {
            if (file.extension() != ".csv") {
                const fs::path subset = folder / std::format("luna 16/subset{}", i++ / 4);
                fs::create_directories(subset);
                fs::rename(file, subset / file.filename());
            }
        }
    }

    [[nodiscard]] Finished script(const std::string& more) const {
        return shell(
            std::format("cd '{}' && NODULEKIT_PROGRAM='{}' '{}/scripts/reproduce' moments 'luna 16' --folds subsets {}",
                        (folder / "").string(), program().string(), source_folder().string(), more));
    }

    Scratch folder;
};

TEST_F(Reproduce, PrintsOursBesideThePublishedRow) {
    const Finished done = script("--set clusters.pixels_per_class=3000 --set data.validation_share=0");
    ASSERT_EQ(done.status, 0) << done.err;
    EXPECT_THAT(done.err, AllOf(HasSubstr("4 scans, where LUNA16 has 888; 6 trainings"), HasSubstr("Disk: about"),
                                HasSubstr("GPU hours")));
    EXPECT_THAT(done.out, AllOf(HasSubstr("| Gaussian moments | published | 87.31 | 89.27 |"),
                                testing::ContainsRegex("\\| moments \\| ours \\| [89][0-9]\\."), HasSubstr("4 scans"),
                                HasSubstr("differ from the paper's settings")));
    EXPECT_EQ(contents(folder / "reproduced/moments.md"), done.out);
}

TEST_F(Reproduce, RefusesAnIncompleteDownloadAtOnce) {
    const std::vector<fs::path> files = list_files(folder / "luna 16/subset1");
    fs::rename(folder / "luna 16/annotations_excluded.csv", folder / "kept.csv");
    EXPECT_THAT(script("").err, HasSubstr("has no annotations_excluded.csv"));
    fs::remove(files.at(1));
    EXPECT_THAT(script("").err, HasSubstr("download subset1 again"));
    fs::remove(files.at(0));
    EXPECT_THAT(script("").err, HasSubstr("lacks 1 of the 4 scans"));
    EXPECT_FALSE(fs::exists(folder / "reproduced"));
}

TEST_F(Reproduce, SnakemakeMakesTheSameTableAsCrossval) {
    if (shell("command -v snakemake").status != 0) {
        GTEST_SKIP() << "needs snakemake";
    }
    const std::string configs = (source_folder() / "configs").string();
    const std::string command = std::format(
        "cd '{0}' && snakemake --snakefile '{1}/workflow/Snakefile' --cores 2 --resources gpu=2 --config 'data=luna "
        "16' out=spread threads=1 gpus=2 "
        "'nodulekit={2}' \"configs=['{3}/moments.toml', '{3}/ablations/moments-24.toml']\" "
        "\"set=['clusters.pixels_per_class=3000']\"",
        (folder / "").string(), source_folder().string(), program().string(), configs);
    const Finished spread = shell(command);
    ASSERT_EQ(spread.status, 0) << spread.err;
    ASSERT_EQ(nodulekit({"crossval", "--config", configs + "/moments.toml", "--config",
                         configs + "/ablations/moments-24.toml", "--data", folder / "luna 16", "--out",
                         folder / "direct", "--set=clusters.pixels_per_class=3000"})
                  .status,
              0);
    EXPECT_EQ(contents(folder / "spread/table.csv"), contents(folder / "direct/table.csv"));
}

}  // namespace
}  // namespace nodulekit::test
