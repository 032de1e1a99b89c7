#include "methods/moments/windows.h"

#include <numbers>

#include "nodulekit/base/error.h"
#include "nodulekit/geometry/morphology.h"

namespace nodulekit::moments {
namespace {

/// The width at which a group's size counts half for it.
constexpr double telling_width_mm = 6;

Box box_of(const Cuboid& window) {
    const auto edge = [&](int axis, double side) {
        return static_cast<int>(std::lround(window.centre[axis] + 0.5 + side * window.size[axis] / 2));
    };
    return {{edge(0, -1), edge(1, -1), 0}, {edge(0, 1), edge(1, 1), 1}};
}

}  // namespace

Coverage::Coverage(const Mask& mask, int slice)
    : sums_(mask.grid().region({{}, {mask.size().x + 1, mask.size().y + 1, 1}}), 0) {
    for (int y = 0; y < mask.size().y; ++y) {
        const std::uint8_t* pixels = mask.row(y, slice);
        const int* above = sums_.row(y, 0);
        int* sums = sums_.row(y + 1, 0);
        for (int x = 0, in_row = 0; x < mask.size().x; ++x) {
            in_row += pixels[x];
            sums[x + 1] = above[x + 1] + in_row;
        }
    }
}

Windows::Windows(Config& config)
    : sides(config.integers("windows.sides", {6, 18}, {1, 128})),
      stride(config.integer("windows.stride", 3, {1, 128})),
      share(config.number("windows.share", 0.63, {0, 0.999})) {
    if (sides.empty()) {
        throw UsageError("'windows.sides' must list at least one side");
    }
    std::ranges::sort(sides, std::greater{});
}

std::vector<ScoredCuboid> Windows::accepted(const Mask& nodule_pixels, int slice) const {
    const Coverage coverage(nodule_pixels, slice);
    std::vector<ScoredCuboid> kept;
    std::ptrdiff_t larger = 0;
    for_each(nodule_pixels.size(), slice, [&](const Index& corner, int side) {
        if (const double filled = coverage.of(corner, side); filled > share) {
            const Cuboid window = cuboid_of({corner, corner + Index{side, side, 1}});
            larger = !kept.empty() && kept.back().size.x > side ? std::ssize(kept) : larger;
            const auto covers = [&](const Cuboid& other) { return shared_volume(other, window) >= side * side; };
            if (std::none_of(kept.begin(), kept.begin() + larger, covers)) {
                kept.push_back({window, filled});
            }
        }
    });
    return kept;
}

std::vector<ScoredCuboid> merge_windows(const std::vector<ScoredCuboid>& windows, const Mask& nodule_pixels,
                                        int slice) {
    const Index size = nodule_pixels.size();
    Mask covered(nodule_pixels.grid().region({{}, {size.x, size.y, 1}}), 0);
    for (const Cuboid& window : windows) {
        box_of(window).for_each([&](const Index& i) { covered[i] = nodule_pixels[{i.x, i.y, slice}]; });
    }
    std::vector<ScoredCuboid> boxes;
    for (const Component& group : connected_components(covered, Connect::within_slices)) {
        const auto area = static_cast<double>(group.voxel_count);
        Vector sum;
        double squares = 0;
        group.for_each([&](const Index& i) {
            const Vector place = as_vector(i);
            sum = sum + place;
            squares += dot(place, place) + 1.0 / 6;
        });
        // No shape of this area has a smaller moment of inertia than a disc.
        const double roundness = std::min(1.0, area * area / (2 * std::numbers::pi) / (squares - dot(sum, sum) / area));
        const double width = 2 * std::sqrt(area / std::numbers::pi);
        const double width_mm = width * covered.grid().spacing_mm().x;
        boxes.push_back({{{sum.x / area, sum.y / area, static_cast<double>(slice)}, {width, width, 1}},
                         roundness * roundness * width_mm / (width_mm + telling_width_mm)});
    }
    return boxes;
}

}  // namespace nodulekit::moments
