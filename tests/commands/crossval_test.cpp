#include "nodulekit/base/table.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/detect/model.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

class Crossval : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(nodulekit({"phantom", "--out", folder / "cases", "--count=4", "--scale=0.5", "--nodules=3",
                             "--format=case"})
                      .status,
                  0);
        const std::string parent =
            std::format("extends = '{}'\n", (source_folder() / "src/methods/scout/contract.toml").string());
        std::ignore = folder.file("a_b.toml", parent + "train.max_steps = 30");
        std::ignore = folder.file("c|d.toml", parent + "train.max_steps = 1");
    }

    [[nodiscard]] Finished run(std::vector<std::string> more) const {
        more.insert(more.begin(), {"crossval", "--config", folder / "a_b.toml", "--config", folder / "c|d.toml",
                                   "--data", folder / "cases", "--out", folder / "out"});
        return nodulekit(more);
    }

    /// The runs of the first config.
    [[nodiscard]] std::vector<fs::path> runs() const { return {fs::directory_iterator(folder / "out/runs/a_b"), {}}; }

    Scratch folder;
};

TEST_F(Crossval, PoolsUnseenFoldsAndDoesEachRunOnce) {
    const Finished first = run({"--folds=2", "--fold=1"});
    EXPECT_THAT(first.err, HasSubstr("2 runs still to do"));
    EXPECT_FALSE(fs::exists(folder / "out/table.csv"));
    const Finished rest = run({"--folds=2"});
    ASSERT_EQ(rest.status, 0) << rest.err;
    EXPECT_THAT(rest.err, AllOf(HasSubstr("fold 0"), Not(HasSubstr("fold 1"))));
    EXPECT_THAT(rest.out, AllOf(HasSubstr("2 folds (by patient): 4 scans"), HasSubstr(R"(| c\|d | a\_b |)")));
    EXPECT_THAT(contents(folder / "out/table.tex"), AllOf(HasSubstr(R"(a\_b &)"), HasSubstr(R"(95\% intervals)")));

    std::string pooled;
    for (const fs::path& one : runs()) {
        pooled += contents(one / "findings.csv");
        for (const auto& entry : read_findings(one / "findings.csv")) {
            EXPECT_EQ(Model::open(one).info.role_of(entry.first), "");
        }
    }
    const std::string scored =
        nodulekit({"evaluate", folder.file("pooled.csv", pooled), "--annotations", folder / "cases/annotations.csv",
                   "--series", folder / "cases/seriesuids.csv"})
            .out;
    std::vector<double> cpms;
    read_table(folder / "out/table.csv", {{"cpm"}}, [&](const TableRow& row) { cpms.push_back(row.number(0)); });
    ASSERT_THAT(cpms, SizeIs(2));
    EXPECT_GT(cpms[0], cpms[1]);
    EXPECT_THAT(scored, testing::ContainsRegex(std::format("CPM +{:.3f}", cpms[0])));

    EXPECT_EQ(run({"--folds=2"}).err, "");
    EXPECT_THAT(run({"--folds=2", "--fold=0", "--set=train.max_steps=1"}).err,
                AllOf(HasSubstr("a_b, fold 0"), Not(HasSubstr("c|d, fold 0"))));
    EXPECT_THAT(runs(), SizeIs(3)) << "an outdated run is kept";
}

TEST_F(Crossval, ChecksEverythingBeforeItTrains) {
    std::ignore = folder.file("lists/first.csv", "phantom-0-000\nphantom-0-001\n");
    std::ignore = folder.file("lists/second.csv", "phantom-0-001\n");
    EXPECT_THAT(run({"--folds", folder / "lists"}).err, HasSubstr("shares a patient with"));
    EXPECT_THAT(run({"--folds=9"}).err, HasSubstr("4 patients cannot fill 9 folds"));
    EXPECT_THAT(run({"--folds=subsets"}).err, HasSubstr("came from no LUNA16 subset"));
    EXPECT_EQ(run({"--folds=2", "--fold=2"}).status, 2);
    EXPECT_EQ(run({"--folds=1"}).status, 2);
    std::ignore = folder.file("c|d.toml", "method = 'scout'\ntrain.max_stepz = 1");
    EXPECT_THAT(run({"--folds=2"}).err, HasSubstr("did you mean 'train.max_steps'?"));
    EXPECT_FALSE(fs::exists(folder / "out"));
}

}  // namespace
}  // namespace nodulekit::test
