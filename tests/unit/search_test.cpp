#include "nodulekit/training/search.h"

#include "nodulekit/detect/tiling.h"
#include "nodulekit/training/schedule.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

class ScriptedDetector : public Detector {
public:
    explicit ScriptedDetector(const std::vector<double>& xs) {
        std::ranges::for_each(xs, [&](double x) { findings_.push_back({{x, 0, 0}, 0.5, 5}); });
    }
    [[nodiscard]] std::vector<Finding> detect(const Case& /*scan*/) const override { return findings_; }

private:
    std::vector<Finding> findings_;
};

}  // namespace

TEST(Tiling, CoresCoverTheVolumeOnceWithTheirHalo) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Random random{seed};
        const auto extent = [&] { return 4 * (1 + static_cast<int>(random.below(20))); };
        const Index size{extent(), extent(), extent()};
        Mask covered(Grid::aligned(size, {}, {1, 1, 1}), 0);
        for (const Tile& tile : plan_tiles(size, 30000, 8, 4)) {
            EXPECT_LE(covered.grid().region(tile.input).voxel_count(), 30000);
            tile.core.for_each([&](const Index& i) { ++covered[i]; });
            for (int axis = 0; axis < 3; ++axis) {
                EXPECT_EQ(tile.input.begin[axis], std::max(0, tile.core.begin[axis] - 8));
                EXPECT_EQ(tile.input.end[axis], std::min(size[axis], tile.core.end[axis] + 8));
                EXPECT_EQ(tile.core.begin[axis] % 4, 0);
            }
        }
        EXPECT_EQ(std::ranges::count(covered.voxels(), 1), covered.voxels().size());
    }
}

TEST(Suppression, KeepsTheBestOfEachPlace) {
    const std::vector<Finding> kept = suppress_overlaps({{{10, 0, 0}, 0.5, 5},
                                                         {{0, 0, 0}, 0.9, 20},
                                                         {{30, 0, 0}, 0.4, 3},
                                                         {{33, 0, 0}, 0.3, 3},
                                                         {{60, 0, 0}, 0.2, 3},
                                                         {{90, 0, 0}, 0.1, 3}},
                                                        4, 3);
    EXPECT_THAT(kept,
                ElementsAre(testing::Field(&Finding::probability, 0.9), testing::Field(&Finding::probability, 0.4),
                            testing::Field(&Finding::probability, 0.2)));
}

TEST(Mining, SkipsLabelsAndKeepsEarlierMistakesBehindNewOnes) {
    const Case scan{"a", 0, {}, {}, Labels{{{{0, 0, 0}, 6}}, {{{100, 0, 0}, -1}}}};
    Config config;
    Sampler sampler({&scan}, {}, SamplerSettings(config));
    const MiningSettings settings(config);
    sampler.set_hard_negatives(mine_hard_negatives(ScriptedDetector({4, 50, 104, 70}), sampler, settings, 0));
    std::vector<double> xs;
    for (const HardNegative& negative : mine_hard_negatives(ScriptedDetector({200, 71}), sampler, settings, 1)) {
        xs.push_back(negative.finding.centre.x);
    }
    EXPECT_THAT(xs, ElementsAre(200, 71, 50));
}

TEST(Schedule, FitsWhicheverBoundComesFirst) {
    Config config({{"train.max_steps", 1000.0}, {"train.max_minutes", 10.0}, {"train.learning_rate", 1.0}});
    const Schedule schedule(config);
    EXPECT_DOUBLE_EQ(schedule.learning_rate({500, 60}), 0.5);
    EXPECT_DOUBLE_EQ(schedule.learning_rate({20, 300}), 0.5);
    EXPECT_TRUE(schedule.validation_due({19, 590}, {20, 600}));
    EXPECT_FALSE(schedule.validation_due({0, 0}, {20, 300})) << "too few steps have passed";
}

}  // namespace nodulekit::test
