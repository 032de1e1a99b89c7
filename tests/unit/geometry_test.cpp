#include "nodulekit/base/random.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

double ramp(const WorldPoint& p) { return 3 * p.x - 2 * p.y + 5 * p.z; }

Volume<float> ramp_volume(const Grid& grid) {
    Volume<float> volume(grid);
    grid.box().for_each([&](const Index& i) { volume[i] = static_cast<float>(ramp(grid.to_world(i))); });
    return volume;
}

Grid random_grid(const Index& size, Random& random) {
    const Vector axis = unit({random.normal(), random.normal(), random.normal()});
    const double angle = random.angle();
    const auto step = [&](const Vector& along) {
        return rotated(along * (random.uniform(0.5, 1.5) * random.sign()), axis, angle);
    };
    return Grid::centred(size, {1, 2, 3}, {step({1, 0, 0}), step({0, 1, 0}), step({0, 0.3, 1})});
}

}  // namespace

TEST(Grid, ConvertsBothWays) {
    const Grid grid({4, 5, 6}, {10, 20, 30}, {{{-0.5, 0, 0}, {0, -0.7, 0}, {0, 0.4, 2.5}}});
    EXPECT_LT(length(grid.to_world(Index{2, 1, 2}) - WorldPoint{9, 20.1, 35}), 1e-12);
    EXPECT_EQ(grid.to_index({9.1, 20.1, 35.2}), (Index{2, 1, 2}));
    EXPECT_FALSE(grid.contains({1e300, 0, 0}));
    EXPECT_THAT(error_of([] { Grid::aligned({1, 1, 1}, {}, {1, 0, 1}); }), HasSubstr("impossible"));
    EXPECT_THAT(error_of([] { checked_size(1e4, 1e4, 1e4); }), HasSubstr("over the limit"));
}

TEST(Resample, IsExactOnARampBetweenAnyGrids) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Random random{seed};
        const bool shared_axes = seed % 4 == 0;
        const Grid from = shared_axes ? Grid::aligned({30, 28, 20}, {-9, -9, -20}, {0.7, 0.8, 2.5})
                                      : random_grid({30, 28, 26}, random);
        const Grid to =
            shared_axes ? Grid::aligned({37, 21, 19}, {-12, -4, -8}, {1, 1, 1}) : random_grid({37, 21, 19}, random);
        const Volume<float> result = resample(ramp_volume(from), to, -999.0F);
        int compared = 0;
        to.box().for_each([&](const Index& i) {
            const VoxelPoint p = from.to_voxel(to.to_world(i));
            const double depth =
                std::min({p.x, p.y, p.z, from.size().x - 1 - p.x, from.size().y - 1 - p.y, from.size().z - 1 - p.z});
            if (depth > 0 || depth < -0.51) {
                ASSERT_NEAR(result[i], depth > 0 ? ramp(to.to_world(i)) : -999, 1e-3);
                compared += depth > 0 ? 1 : 0;
            }
        });
        EXPECT_GT(compared, 500);
    }
}

TEST(Resample, EveryStorageOrderAlignsToTheSameVoxels) {
    Random random{1};
    CtVolume original(Grid::aligned({5, 6, 7}, {-3, 4, 50}, {0.6, 0.7, 2.5}));
    std::ranges::generate(original.voxels(), [&] { return static_cast<std::int16_t>(random.below(2000)); });
    std::array order{0, 1, 2};
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
        Box{{}, {2, 2, 2}}.for_each([&](const Index& flipped) {
            const CtVolume aligned = align_to_patient(stored_as(original, {order[0], order[1], order[2]}, flipped));
            ASSERT_EQ(aligned.size(), original.size());
            EXPECT_LT(length(aligned.grid().to_world(Index{4, 5, 6}) - original.grid().to_world(Index{4, 5, 6})), 1e-9);
            EXPECT_TRUE(std::ranges::equal(aligned.voxels(), original.voxels()));
        });
    }
}

TEST(Resample, BlurHasTheAskedVariance) {
    for (int axis = 0; axis < 3; ++axis) {
        Volume<float> point(Grid::aligned({11, 11, 11}, {-5, -5, -5}, {1, 1, 1}), 0.0F);
        point[{5, 5, 5}] = 1;
        blur_axis(point, axis, 0.6);
        double variance = 0;
        point.grid().box().for_each([&](const Index& i) { variance += point[i] * std::pow(i[axis] - 5, 2); });
        EXPECT_NEAR(variance, 0.36, 0.02);
    }
}

TEST(Morphology, DilatesInMillimetres) {
    const Grid grid = Grid::aligned({25, 21, 11}, {-12, -15, -12.5}, {1, 1.5, 2.5});
    Mask point(grid, 0);
    point[grid.to_index({})] = 1;
    const Mask ball = dilate(point, 8);
    grid.box().for_each([&](const Index& i) {
        if (const double distance = length(grid.to_world(i) - WorldPoint{}); std::abs(distance - 8) > 0.05) {
            ASSERT_EQ(ball[i] != 0, distance < 8);
        }
    });
    EXPECT_EQ(bounding_box(erode(ball, 8)).size(), (Index{1, 1, 1}));
}

TEST(Morphology, FindsComponentsAndHoles) {
    Mask mask(Grid::aligned({7, 5, 2}, {}, {1, 1, 1}), 0);
    Box{{1, 1, 0}, {4, 4, 2}}.for_each([&](const Index& i) { mask[i] = i.x == 2 && i.y == 2 ? 0 : 1; });
    mask[{4, 4, 0}] = 1;  // It touches the ring at a corner only.
    const std::vector<Component> parts = connected_components(mask, Connect::in_3d);
    ASSERT_THAT(parts, SizeIs(2));
    EXPECT_EQ(parts[0].voxel_count, 16);
    EXPECT_THAT(connected_components(mask, Connect::within_slices), SizeIs(3));
    fill_holes_in_slices(mask);
    EXPECT_EQ(std::ranges::count(mask.voxels(), 1), 19);
}

}  // namespace nodulekit::test
