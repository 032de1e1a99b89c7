#include "outliner/donors.h"

#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::outliner {
namespace {

/// The share of each voxel that lies inside an ellipsoid around the origin.
Volume<float> fill_ellipsoid(const Grid& grid, const Vector& radii_mm) {
    constexpr int depths = 5;
    const double radius_mm = std::cbrt(radii_mm.x * radii_mm.y * radii_mm.z);
    Volume<float> inside(grid, 0);
    grid.box().for_each([&](const Index& i) {
        for (int depth = 0; depth < depths; ++depth) {
            const WorldPoint p = grid.to_world(i) + grid.step_mm(2) * ((depth + 0.5) / depths - 0.5);
            const double beyond_mm = (length({p.x / radii_mm.x, p.y / radii_mm.y, p.z / radii_mm.z}) - 1) * radius_mm;
            inside[i] += static_cast<float>(std::clamp(0.5 - beyond_mm / grid.step_mm(0).x, 0.0, 1.0) / depths);
        }
    });
    return inside;
}

}  // namespace

void add_end_traces(Donor& donor, Random& random) {
    const int last = donor.hu.size().z - 1;
    for (const auto& [end, inner] : {std::pair{0, 1}, std::pair{last, last - 1}}) {
        const auto strength = static_cast<float>(std::max(0.0, random.uniform(-0.15, 0.6)));
        std::ranges::transform(donor.hu.slice(inner), donor.hu.slice(end).begin(), [&](float value) {
            return static_cast<std::int16_t>(std::lerp(donor.background_hu, value, strength));
        });
        std::ranges::copy(donor.share.slice(inner), donor.share.slice(end).begin());
    }
}

Donor make_ball(Random& random) {
    const double diameter_mm =
        4.5 * std::pow(7, std::pow(random.uniform(), 1.5));  // 4.5 to 31.5; small ones are harder.
    const double pixel_mm = random.uniform(0.5, 1);
    const double slice_mm = random.pick(std::array{0.625, 1.0, 1.25, 1.5, 2.0, 2.5});
    const auto count = [&](double step_mm) { return static_cast<int>((1.2 * diameter_mm + 8) / step_mm) + 1; };
    const Grid grid =
        Grid::centred({count(pixel_mm), count(pixel_mm), count(slice_mm)}, {0, 0, random.uniform(-0.5, 0.5) * slice_mm},
                      {{{pixel_mm, 0, 0}, {0, pixel_mm, 0}, {0, 0, slice_mm}}});
    const double wide = random.log_uniform(0.9, 1.1);
    const double tall = random.log_uniform(0.9, 1.1);
    const Volume<float> inside = fill_ellipsoid(grid, Vector{wide, 1 / (wide * tall), tall} * (diameter_mm / 2));

    Volume<float> seen = crop(inside, grid.box());
    const double blur_mm = random.uniform(0.1, 0.7);
    for (int axis = 0; axis < 3; ++axis) {
        blur_axis(seen, axis, blur_mm * (axis == 2 ? random.uniform() : 1) / grid.spacing_mm()[axis]);
    }
    const bool solid = diameter_mm < 6 || random.chance(0.75);
    const double lung_hu = random.uniform(-950, -780);
    const double ball_hu = solid ? random.uniform(-60, 100) : random.uniform(-630, -400);
    CtVolume hu(grid);
    std::ranges::transform(seen.voxels(), hu.voxels().begin(),
                           [&](double share) { return static_cast<std::int16_t>(std::lerp(lung_hu, ball_hu, share)); });

    Donor ball = make_donor("", {{}, diameter_mm}, std::move(hu), select(inside, [](float v) { return v > 0.25F; }));
    ball.outline = resample(inside, ball.hu.grid(), 0.0F);
    ball.texture = solid ? Texture::solid : Texture::ground_glass;
    return ball;
}

}  // namespace nodulekit::outliner
