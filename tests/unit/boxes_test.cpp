#include "nodulekit/detect/boxes.h"

#include "nodulekit/base/random.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/detect/tiling.h"
#include "nodulekit/eval/roc.h"
#include "nodulekit/pipeline/phantoms.h"
#include "nodulekit/training/batch_shape.h"
#include "nodulekit/training/plateau.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Boxes, OverlapAndSuppression) {
    const Cuboid a = cuboid_of({{0, 0, 0}, {4, 4, 4}});
    const Cuboid b = cuboid_of({{2, 0, 0}, {6, 4, 2}});
    const Cuboid c = cuboid_of({{4, 0, 0}, {8, 4, 4}});
    EXPECT_DOUBLE_EQ(iou(a, b), 16.0 / 80);
    EXPECT_EQ(iou(a, c), 0);
    EXPECT_THAT(suppress_boxes({{c, 0.1}, {b, 0.5}, {a, 0.9}}, 0.1, 9),
                ElementsAre(testing::Field(&ScoredCuboid::score, 0.9), testing::Field(&ScoredCuboid::score, 0.1)));
}

TEST(Boxes, OnSlicesAreLinkedAndABallOutranksATube) {
    std::vector<std::vector<ScoredCuboid>> slices(20);
    for (double z = 0; std::vector<ScoredCuboid>& boxes : slices) {
        boxes.push_back({{{10, 10, z}, {8, 8, 1}}, 0.9});
        if (z >= 4 && z <= 7) {
            boxes.push_back({{{40, 20, z}, {8, 8, 1}}, 0.6});
        }
        ++z;
    }
    const std::vector<Finding> found = link_slice_boxes(slices, Grid::aligned({64, 64, 20}, {100, 0, 0}, {1, 1, 2}));
    ASSERT_THAT(found, SizeIs(2));
    EXPECT_LT(length(found[0].centre - WorldPoint{140, 20, 11}), 1e-9);
    EXPECT_NEAR(found[0].probability, 0.6, 1e-9);
    EXPECT_NEAR(found[0].diameter_mm, 8, 1e-9);
    EXPECT_NEAR(found[1].probability, 0.9 * 1.5 / 5, 1e-9);
}

TEST(EqualTiles, CoverTheSearchRegionOnceAndKeepTheirHalo) {
    const Case scan = phantom_case(small_phantom());
    const Grid grid = search_grid(scan, 2, 4);
    for (const Index& size : {Index{32, 32, 32}, Index{32, 32, 1}}) {
        Mask covered(grid, 0);
        for (Tile tile : plan_equal_tiles(scan, grid, size, 4)) {
            const auto& [input, core] = tile;
            const Index halo{4, 4, size.z == 1 ? 0 : 4};
            EXPECT_EQ(input.size(), size);
            tile.trim(4, 8, 16);
            EXPECT_EQ(input.size().x, std::max(16, (core.size().x + 15) / 8 * 8));
            EXPECT_TRUE(input.contains(core.begin - halo) && input.contains(core.end + halo - Index{1, 1, 1}));
            core.for_each([&](const Index& i) { ++covered[i]; });
        }
        EXPECT_TRUE(std::ranges::equal(lung_labels_on(scan, grid).voxels(), covered.voxels(), [](int label, int count) {
            return count == 1 || (count == 0 && label == outside_lungs);
        }));
    }
}

TEST(BatchShape, ShrinksOnlyAsFarAsMemoryAndTimeDemand) {
    const Workload workload{{128, 16}, {48, 3}, 16, 3, 1e5, 500};
    EXPECT_EQ(fit_shape(workload, {80e9, 1e13}), (BatchShape{128, 16}));
    EXPECT_EQ(fit_shape(workload, {8e9, 1e13}), (BatchShape{128, 7}));
    EXPECT_EQ(fit_shape(workload, {80e9, 1e11, 36000}), (BatchShape{96, 3}));
    EXPECT_EQ(fit_shape(workload, {80e9, 1e11, 1}), (BatchShape{48, 3}));
}

TEST(Plateau, LowersTheRateAndThenStops) {
    Config config({{"plateau.patience", 2.0}, {"plateau.stop_epochs", 4.0}});
    const Plateau plateau(config);
    EXPECT_EQ(plateau.rate_factor({5, 4, 3.99}), 1);
    EXPECT_NEAR(plateau.rate_factor({5, 4, 3.99, 4.2, 3}), 0.1, 1e-12);

    EXPECT_FALSE(plateau.stalled({5, 4, 4, 4, 4, 3}));
    EXPECT_TRUE(plateau.stalled({5, 4, 4, 4, 4, 3.98}));
}

TEST(Roc, AreaIsTheShareOfPairsInOrder) {
    Random random{0};
    std::vector<Judgement> units(90);
    for (std::size_t i = 0; i < units.size(); ++i) {
        units[i] = {static_cast<double>(random.below(6) + (i < 30 ? 2 : 0)), i < 30};
    }
    double in_order = 0;
    for (const Judgement& positive : std::span(units).first(30)) {
        for (const Judgement& negative : std::span(units).last(60)) {
            in_order += std::clamp(positive.score - negative.score + 0.5, 0.0, 1.0);
        }
    }
    EXPECT_NEAR(RocCurve(units).area, in_order / 1800, 1e-12);
}

TEST(Roc, MeasuresFollowTheirDefinitions) {
    const std::vector<Judgement> units{{0.9, true},  {0.8, true},  {0.5, true}, {0.7, false},
                                       {0.6, false}, {0.2, false}, {0.1, false}};
    const Confusion counts(units, 0.5);
    EXPECT_THAT(
        (std::array{counts.accuracy(), counts.sensitivity(), counts.specificity(), counts.precision(), counts.f1()}),
        Pointwise(DoubleNear(1e-12), {4.0 / 7, 2.0 / 3, 0.5, 0.5, 4.0 / 7}));
}

}  // namespace nodulekit::test
