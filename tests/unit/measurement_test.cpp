#include "nodulekit/data/measurement.h"

#include <numbers>

#include "nodulekit/geometry/view.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Measurement, OfATurnedEllipsoid) {
    const Grid grid = Grid::centred({70, 60, 30}, {10, -20, 30}, {{{0.5, 0, 0}, {0, 0.6, 0}, {0, 0, 1.25}}});
    Outline outline{Mask(grid, 0), Texture::part_solid};
    CtVolume hu(grid, -900);
    grid.box().for_each([&](const Index& i) {
        // It is longest along z, which no axial measure may see.
        const Vector p = rotated(grid.to_world(i) - grid.centre(), {0, 0, 1}, 0.5);
        if (length({p.x / 12, p.y / 6, p.z / 16}) < 1) {
            outline.mask[i] = 1;
            hu[i] = i.z < 15 ? -400 : 0;
        }
    });
    const Measurement measured = measure(hu, outline);
    EXPECT_NEAR(measured.long_axis_mm, 24, 0.4);
    EXPECT_NEAR(measured.short_axis_mm, 12, 0.4);
    EXPECT_NEAR(measured.volume_mm3, 4 * std::numbers::pi / 3 * 12 * 6 * 16, 25);
    EXPECT_NEAR(measured.mean_hu, -200, 1);
    EXPECT_EQ(name_of(measured.texture), "part-solid");
}

TEST(Measurement, OfOneVoxel) {
    const Grid grid = Grid::aligned({1, 1, 1}, {}, {1, 1, 2});
    const Measurement measured = measure(CtVolume(grid, 7), {Mask(grid, 1)});
    EXPECT_GT(measured.short_axis_mm, 0);
    EXPECT_EQ(measured.volume_mm3, 2);
    EXPECT_EQ(measured.mean_hu, 7);
}

TEST(Measurement, DiceOfMasksOverDifferentBoxes) {
    const Grid grid = Grid::aligned({4, 1, 1}, {}, {1, 1, 1});
    EXPECT_DOUBLE_EQ(dice(Mask(grid, 1), Mask(grid.region({{3, 0, 0}, {5, 1, 1}}), 1)), 2.0 / 6);
}

TEST(View, ShowsThePatientAsRadiologistsDo) {
    const WorldPoint left_back_head{4, 3, 2};
    EXPECT_EQ(view_of(Plane::axial, {0, 0, 2}, 11, 11).to_index(left_back_head), (Index{9, 8, 0}));
    EXPECT_EQ(view_of(Plane::coronal, {0, 3, 0}, 11, 11).to_index(left_back_head), (Index{9, 3, 0}));
    EXPECT_EQ(view_of(Plane::sagittal, {4, 0, 0}, 11, 11).to_index(left_back_head), (Index{8, 3, 0}));
}

}  // namespace nodulekit::test
