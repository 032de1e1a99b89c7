#include "nodulekit/data/measurement.h"

#include <numbers>
#include <ranges>

namespace nodulekit {
namespace {

/// The centres of each row's first and last voxel, among which are all of a slice's extreme points.
std::vector<WorldPoint> row_ends(const Mask& mask, int z) {
    std::vector<WorldPoint> ends;
    for (int y = 0; y < mask.size().y; ++y) {
        const std::span row(mask.row(y, z), static_cast<std::size_t>(mask.size().x));
        if (const auto first = std::ranges::find(row, 1); first != row.end()) {
            const auto last = std::ranges::find(std::views::reverse(row), 1).base() - 1;
            for (const auto end : {first, last}) {
                ends.push_back(mask.grid().to_world(Index{static_cast<int>(end - row.begin()), y, z}));
            }
        }
    }
    return ends;
}

/// The long and the short axis, between voxel centres.
std::pair<double, double> axes_mm(const std::vector<WorldPoint>& points) {
    Vector longest;
    for (const WorldPoint& a : points) {
        for (const WorldPoint& b : points) {
            // The margin keeps rounding from choosing between equal chords.
            longest = length(a - b) > length(longest) + 1e-6 ? a - b : longest;
        }
    }
    if (length(longest) == 0) {
        return {0, 0};
    }
    const auto aside = [across = unit(cross(longest, {0, 0, 1}))](const WorldPoint& p) {
        return dot(p - WorldPoint{}, across);
    };
    const auto [low, high] = std::ranges::minmax(points, {}, aside);
    return {length(longest), aside(high) - aside(low)};
}

}  // namespace

Texture texture_of_rating(double rating) {
    if (rating < 2.5) {
        return Texture::ground_glass;
    }
    return rating > 3.5 ? Texture::solid : Texture::part_solid;
}

Measurement measure(const CtVolume& hu, const Outline& outline) {
    const Mask& mask = outline.mask;
    const Grid& grid = mask.grid();
    double count = 0;
    double sum_hu = 0;
    grid.box().for_each([&](const Index& i) {
        count += mask[i];
        sum_hu += mask[i] * hu.at(grid.to_world(i), air_hu);
    });
    std::pair<double, double> axes;
    for (int z = 0; z < mask.size().z; ++z) {
        axes = std::max(axes, axes_mm(row_ends(mask, z)));
    }
    // The outermost centres of a digitised disc lie about a quarter of a pixel inside its edge.
    const double rim_mm = (grid.spacing_mm().x + grid.spacing_mm().y) / 4;
    return {axes.first + rim_mm, axes.second + rim_mm, count * grid.voxel_volume_mm3(), sum_hu / count,
            outline.texture};
}

double diameter_of_volume(double volume_mm3) { return std::cbrt(6 * volume_mm3 / std::numbers::pi); }

double dice(const Mask& a, const Mask& b) {
    double shared = 0;
    a.grid().box().for_each([&](const Index& i) { shared += a[i] * b.at(a.grid().to_world(i), 0); });
    return 2 * shared / static_cast<double>(std::ranges::count(a.voxels(), 1) + std::ranges::count(b.voxels(), 1));
}

}  // namespace nodulekit
