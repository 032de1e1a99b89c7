#include "nodulekit/detect/model.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

class Distributed : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(nodulekit({"phantom", "--out", folder / "scans", "--count=1", "--scale=0.6"}).status, 0);
    }

    /// A model without batch norm, whose loss is a mean over the batch.
    [[nodiscard]] Finished run(const std::string& launcher, const std::string& out,
                               std::vector<std::string> more) const {
        more.insert(more.begin(),
                    {"train", "--config", source_folder() / "src/methods/yolo2d/contract.toml", "--data",
                     folder / "scans", "--out", folder / out, "--device=cpu", "--precision=fp32", "--threads=1",
                     "--set=network.norm=instance", "--set=input.crop=128", "--set=train.optimizer=sgd",
                     "--set=train.learning_rate=1e-3", "--set=train.checkpoint_seconds=0"});
        return nodulekit(more, launcher);
    }

    [[nodiscard]] double distance(const std::string& first, const std::string& second) const {
        const StoredTensors others = Model::open(folder / second).weights;
        double squares = 0;
        for (const auto& [name, tensor] : Model::open(folder / first).weights) {
            const auto* own = static_cast<const float*>(tensor.data.get());
            const auto* other = static_cast<const float*>(others.at(name).data.get());
            for (std::size_t i = 0; tensor.type == ElementType::f32 && i < tensor.byte_count() / sizeof(float); ++i) {
                squares += std::pow(own[i] - other[i], 2);
            }
        }
        return std::sqrt(squares);
    }

    Scratch folder;
};

TEST_F(Distributed, TwoProcessesEqualOneWithTwiceTheBatch) {
    const Finished two =
        run("mpiexec -n 2", "two", {"--distributed", "--set=input.batch=4", "--set=train.max_steps=3"});
    ASSERT_EQ(two.status, 0) << two.err;
    EXPECT_THAT(two.err, AllOf(HasSubstr("2 processes"), HasSubstr("the model is in")));
    EXPECT_EQ(two.err.find("the model is in"), two.err.rfind("the model is in"));
    ASSERT_EQ(run("", "one", {"--set=input.batch=8", "--set=train.max_steps=3"}).status, 0);
    ASSERT_EQ(run("", "half", {"--set=input.batch=4", "--set=train.max_steps=3"}).status, 0);
    EXPECT_LT(distance("two", "one"), 0.01 * distance("half", "one"));

    const Finished again = run("mpiexec -n 2", "two", {"--distributed"});
    EXPECT_NE(again.status, 0);
    EXPECT_THAT(again.err, HasSubstr("already exists"));
}

TEST_F(Distributed, StopsWhenOneDiesAndResumes) {
    const std::vector<std::string> settings{"--distributed", "--resume", "--set=input.crop=64", "--set=input.batch=4",
                                            "--set=train.max_steps=60"};
    const fs::path killer =
        folder.file("killer.sh", std::format(R"(
[ "$PMI_RANK" = 1 ] && (until [ -e '{}' ]; do sleep 0.02; done; kill -9 $$) &
exec "$@")",
                                             (folder / "broken/checkpoints/last.safetensors").string()));
    EXPECT_NE(run(std::format("mpiexec -n 2 sh '{}'", killer.string()), "broken", settings).status, 0);
    EXPECT_FALSE(fs::exists(folder / "broken" / model_info_file));
    EXPECT_THAT(run("mpiexec -n 2", "broken", settings).err, HasSubstr("resuming at step"));
    ASSERT_EQ(run("mpiexec -n 2", "whole", settings).status, 0);
    EXPECT_EQ(distance("broken", "whole"), 0);
}

}  // namespace
}  // namespace nodulekit::test
