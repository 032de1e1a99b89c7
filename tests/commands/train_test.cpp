#include "nodulekit/detect/model.h"
#include "nodulekit/training/checkpoint.h"
#include "support/support.h"

namespace nodulekit::test {

namespace {

class Train : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(
            nodulekit({"phantom", "--out", folder / "cases", "--count", "3", "--scale", "0.6", "--format", "case"})
                .status,
            0);
    }

    /// A short run that still mines and validates on the way.
    [[nodiscard]] Finished run(const std::string& out, std::vector<std::string> more = {},
                               const std::string& prefix = "") const {
        more.insert(more.begin(), {"train", "--config", source_folder() / "src/methods/scout/contract.toml", "--data",
                                   folder / "cases", "--out", folder / out, "--device=cpu", "--set=train.max_steps=40",
                                   "--set=train.min_steps_between_searches=10", "--set=train.validations=3",
                                   "--set=train.checkpoint_seconds=0"});
        return nodulekit(more, prefix);
    }

    Scratch folder;
};

TEST_F(Train, CountsALinkAsARepeatAndRefusesACopy) {
    const fs::path first = folder / "cases/phantom-0-000.safetensors";
    fs::create_hard_link(first, folder / "cases/twice.safetensors");
    const std::vector<std::string> brief{"--set=train.max_steps=1", "--set=data.validation_share=0"};
    EXPECT_THAT(run("linked", brief).err, HasSubstr("training: 4 scans"));
    fs::copy_file(first, folder / "cases/the_copy.safetensors");
    EXPECT_THAT(run("copied", brief).err, HasSubstr("is a second case"));
}

TEST_F(Train, MomentsDrawsItselfAndIsMeasuredByWindow) {
    const auto fit = [&](const std::string& more) {
        return nodulekit({"train", "--config", source_folder() / "src/methods/moments/contract.toml", "--data",
                          folder / "cases", "--out", folder / "model", "--resume", more});
    };
    ASSERT_EQ(fit("--quiet").status, 0);
    EXPECT_THAT(fit("--set=clusters.count=9").err, HasSubstr("clusters.count was 20"));
    EXPECT_THAT(contents(folder / "model/responses.svg"), HasSubstr("data:image/jpeg"));
    ASSERT_EQ(
        nodulekit({"detect", folder / "cases", "--model", folder / "model", "--out", folder / "found", "--export=none"})
            .status,
        0);
    const auto measure = [&](const fs::path& model) {
        return nodulekit({"evaluate", folder / "found/findings.csv", "--annotations", folder / "cases/annotations.csv",
                          "--series", folder / "cases/seriesuids.csv", "--scans", folder / "cases", "--model", model,
                          "--out", folder / "scores", "--force"});
    };
    EXPECT_THAT(
        measure(folder / "model").out,
        AllOf(HasSubstr("Unit: a window"), testing::ContainsRegex("auc +(0\\.9|1\\.0)"), HasSubstr("s a slice")));
    EXPECT_THAT(contents(folder / "scores/roc.svg"), HasSubstr("AUC"));
    EXPECT_THAT(measure(bundled_model()).err, HasSubstr("does not work slice by slice"));
}

TEST_F(Train, WritesAModelThatSaysWhatItSaw) {
    const Finished training = run("model", {"--fold=1", "--set=data.folds=3", "--seed=5"});
    ASSERT_EQ(training.status, 0) << training.err;
    const ModelInfo info = Model::open(folder / "model").info;
    EXPECT_THAT(info.training_series, SizeIs(1));
    EXPECT_THAT(info.validation_series, SizeIs(1));
    EXPECT_EQ(info.donor_series, info.training_series);
    EXPECT_THAT(contents(folder / "model/test_series.csv"),
                AllOf(HasSubstr("phantom"), Not(HasSubstr(info.training_series.at(0)))));
    EXPECT_EQ(info.seed, 5);
    EXPECT_THAT(info.command, HasSubstr("--fold=1"));
    EXPECT_TRUE(info.config.values().contains("augment.flip"));
    EXPECT_THAT(contents(folder / "model/metrics.csv"), AllOf(HasSubstr("validation_cpm\n"), HasSubstr("\n40,")));
    EXPECT_THAT(contents(folder / "model/loss.svg"), HasSubstr("<polyline"));
    EXPECT_EQ(Checkpoint::open(folder / "model/checkpoints/best.safetensors", 1).run.now.step, info.step);

    ASSERT_EQ(nodulekit({"detect", folder / "cases", "--model", folder / "model", "--out", folder / "found"}).status,
              0);
    EXPECT_THAT(nodulekit({"evaluate", folder / "found/findings.csv", "--annotations", folder / "cases/annotations.csv",
                           "--series", folder / "cases/seriesuids.csv"})
                    .err,
                HasSubstr("trained on 1 of the 3 scored series"));
    EXPECT_THAT(run("model").err, HasSubstr("pass --resume to go on, or --force"));
    EXPECT_THAT(run("model", {"--fold=1", "--set=data.folds=3", "--resume"}).err,
                HasSubstr("--seed was 5 and is now 0"));
}

TEST_F(Train, ResumesExactlyAfterKills) {
    ASSERT_EQ(run("unbroken", {"--set=train.keep=last"}).status, 0);
    // Each run is killed as soon as it has saved a few more checkpoints, wherever it is by then.
    const std::string killer = std::format(
        R"sh(sh -c '"$@" & for i in 1 2 3 4 5 6 7; do was=$(stat -c %y {0} 2>&1); )sh"
        R"sh(while [ "$was" = "$(stat -c %y {0} 2>&1)" ] && kill -0 $!; do sleep 0.005; done; done; kill -9 $!; wait $!' sh)sh",
        (folder / "broken/checkpoints/last.safetensors").string());
    EXPECT_NE(run("broken", {"--set=train.keep=last", "--resume"}, killer).status, 0);
    std::ignore = run("broken", {"--set=train.keep=last", "--resume"}, killer);
    const Finished last = run("broken", {"--set=train.keep=last", "--resume"});
    ASSERT_EQ(last.status, 0) << last.err;
    EXPECT_THAT(last.err, HasSubstr("resuming at step"));
    EXPECT_TRUE(contents(folder / "broken" / model_weights_file) == contents(folder / "unbroken" / model_weights_file));
}

TEST_F(Train, ANonFiniteLossStopsItAndKeepsTheLastGoodCheckpoint) {
    ASSERT_EQ(run("model", {"--set=train.max_steps=5"}).status, 0);
    const std::string model = contents(folder / "model" / model_weights_file);
    const Finished diverged = run("model", {"--resume", "--set=train.learning_rate=1e37"});
    EXPECT_EQ(diverged.status, 1);
    EXPECT_THAT(diverged.err, AllOf(HasSubstr("not finite"), HasSubstr("last.safetensors, which is kept")));
    EXPECT_TRUE(contents(folder / "model" / model_weights_file) == model);
    const Finished recovered = run("model", {"--resume", "--set=train.max_steps=10"});
    EXPECT_EQ(recovered.status, 0) << recovered.err;
}

TEST_F(Train, FineTuningInheritsTheWeightsAndWhatTheyMet) {
    ASSERT_EQ(run("parent", {"--set=train.max_steps=3"}).status, 0);
    const std::string start = "--set=train.start_from=" + (folder / "parent").string();
    EXPECT_THAT(run("child", {start, "--fold=0", "--set=data.folds=3"}).err, HasSubstr("cannot be a test scan"));
    EXPECT_EQ(run("parent", {start, "--force"}).status, 2);
    const Model parent = Model::open(folder / "parent");
    fs::remove(folder / "cases" / (parent.info.training_series.at(0) + ".safetensors"));
    ASSERT_EQ(run("child", {start, "--seed=1", "--set=train.max_steps=1", "--set=train.learning_rate=0"}).status, 0);
    const Model child = Model::open(folder / "child");
    EXPECT_EQ(child.info.role_of(parent.info.training_series.at(0)), "training");
    const auto first_weight = [](const Model& model) {
        return *static_cast<const float*>(model.weights.at("proposer.head.weight").data.get());
    };
    EXPECT_EQ(first_weight(child), first_weight(parent));
}

TEST_F(Train, ATimeBoundEndsIt) {
    ASSERT_EQ(run("model", {"--set=train.max_steps=0", "--set=train.max_minutes=0.01"}).status, 0);
    EXPECT_GE(Checkpoint::open(folder / "model/checkpoints/last.safetensors", 3).run.now.seconds, 0.6);
}

TEST_F(Train, AMistypedKeyIsAUsageError) {
    const Finished mistyped = run("model", {"--set=train.learnig_rate=1"});
    EXPECT_EQ(mistyped.status, 2);
    EXPECT_THAT(mistyped.err, HasSubstr("did you mean 'train.learning_rate'?"));
    EXPECT_FALSE(fs::exists(folder / "model"));
}

}  // namespace
}  // namespace nodulekit::test
