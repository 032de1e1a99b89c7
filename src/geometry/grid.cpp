#include "nodulekit/geometry/grid.h"

#include <algorithm>

#include "nodulekit/base/error.h"

namespace nodulekit {
namespace {

/// Saturates, so that a wild coordinate in a table is outside every grid instead of an overflow.
int floor_to_int(double value) {
    constexpr double far = 1e9;
    return static_cast<int>(std::floor(std::abs(value) < far ? value : std::copysign(far, value)));
}

}  // namespace

Index checked_size(double x, double y, double z) {
    if (std::min({x, y, z}) < 1) {
        throw Error("a volume of {:.0f} x {:.0f} x {:.0f} voxels is empty", x, y, z);
    }
    if (std::max({x, y, z}) > max_voxels_per_axis || x * y * z > max_voxels) {
        throw Error(
            "a volume of {:.0f} x {:.0f} x {:.0f} voxels is over the limit of {} along an axis and {} billion in all",
            x, y, z, max_voxels_per_axis, max_voxels / 1e9);
    }
    return {static_cast<int>(x), static_cast<int>(y), static_cast<int>(z)};
}

Grid::Grid(const Index& size, const WorldPoint& origin, const Steps& steps_mm)
    : size_(size), origin_(origin), steps_mm_(steps_mm) {
    const auto& [a, b, c] = steps_mm;
    const double determinant = dot(a, cross(b, c));
    const bool spans_space = std::abs(determinant) > 1e-3 * length(a) * length(b) * length(c);
    if (!spans_space || !std::isnormal(determinant) || !std::isfinite(length(origin - WorldPoint{}))) {
        throw Error("its spacing, orientation or origin is impossible");
    }
    inverse_ = {cross(b, c) * (1 / determinant), cross(c, a) * (1 / determinant), cross(a, b) * (1 / determinant)};
}

Grid Grid::aligned(const Index& size, const WorldPoint& origin, const Vector& spacing_mm) {
    return {size, origin, {{{spacing_mm.x, 0, 0}, {0, spacing_mm.y, 0}, {0, 0, spacing_mm.z}}}};
}

Grid Grid::centred(const Index& size, const WorldPoint& centre, const Steps& steps_mm) {
    return {size, centre + (WorldPoint{} - Grid(size, {}, steps_mm).centre()), steps_mm};
}

Index Grid::to_index(const WorldPoint& p) const {
    const VoxelPoint voxel = to_voxel(p);
    return {floor_to_int(voxel.x + 0.5), floor_to_int(voxel.y + 0.5), floor_to_int(voxel.z + 0.5)};
}

Box Grid::box_around(const WorldPoint& centre, double radius_mm) const {
    const VoxelPoint middle = to_voxel(centre);
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
        const double reach = radius_mm * length(inverse_[static_cast<std::size_t>(axis)]);
        box.begin[axis] = std::clamp(floor_to_int(middle[axis] - reach), 0, size_[axis]);
        box.end[axis] = std::clamp(floor_to_int(middle[axis] + reach) + 2, 0, size_[axis]);
    }
    return box;
}

Grid Grid::aligned_cover(const Vector& spacing_mm) const {
    WorldPoint low = origin_;
    Vector count;
    for (int axis = 0; axis < 3; ++axis) {
        double extent_mm = 0;
        for (int own = 0; own < 3; ++own) {
            const double edge_mm = step_mm(own)[axis] * (size_[own] - 1);
            low[axis] += std::min(edge_mm, 0.0);
            extent_mm += std::abs(edge_mm);
        }
        count[axis] = std::floor(extent_mm / spacing_mm[axis] + 1e-3) + 1;
    }
    return aligned(checked_size(count.x, count.y, count.z), low, spacing_mm);
}

}  // namespace nodulekit
