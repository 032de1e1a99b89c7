#pragma once

#include <array>
#include <cstddef>

#include "nodulekit/geometry/point.h"

namespace nodulekit {

/// Limits on any volume: four times a 1024 x 1024 x 1000 scan, and no longer than a person.
constexpr double max_voxels = 4.3e9;
constexpr double max_voxels_per_axis = 16384;
constexpr double max_extent_mm = 3000;
constexpr double min_spacing_mm = 0.05;

/// Call before allocating for a size that a file claims.
Index checked_size(double x, double y, double z);

/// Where voxels lie in the patient, and the only converter between the two.
class Grid {
public:
    /// The displacement from one voxel to the next along each axis. They need not be at right angles.
    using Steps = std::array<Vector, 3>;

    Grid() = default;
    /// `origin` is the centre of the first voxel.
    Grid(const Index& size, const WorldPoint& origin, const Steps& steps_mm);

    /// Axes along the patient's left, back and head.
    static Grid aligned(const Index& size, const WorldPoint& origin, const Vector& spacing_mm);
    static Grid centred(const Index& size, const WorldPoint& centre, const Steps& steps_mm);

    [[nodiscard]] const Index& size() const { return size_; }
    [[nodiscard]] const WorldPoint& origin() const { return origin_; }
    [[nodiscard]] const Vector& step_mm(int axis) const { return steps_mm_[static_cast<std::size_t>(axis)]; }
    [[nodiscard]] const Steps& steps_mm() const { return steps_mm_; }
    [[nodiscard]] Vector spacing_mm() const { return {length(step_mm(0)), length(step_mm(1)), length(step_mm(2))}; }
    [[nodiscard]] double voxel_volume_mm3() const { return std::abs(dot(step_mm(0), cross(step_mm(1), step_mm(2)))); }
    [[nodiscard]] WorldPoint centre() const {
        return to_world(VoxelPoint{(size_.x - 1) / 2.0, (size_.y - 1) / 2.0, (size_.z - 1) / 2.0});
    }
    /// Of a ball around the centre that holds every voxel, for axes at right angles.
    [[nodiscard]] double radius_mm() const { return length(to_world(VoxelPoint{-0.5, -0.5, -0.5}) - centre()); }
    [[nodiscard]] Box box() const { return {{}, size_}; }
    [[nodiscard]] std::size_t voxel_count() const { return offset({0, 0, size_.z}); }

    /// x runs fastest.
    [[nodiscard]] std::size_t offset(const Index& i) const {
        return static_cast<std::size_t>((std::ptrdiff_t{i.z} * size_.y + i.y) * size_.x + i.x);
    }

    [[nodiscard]] WorldPoint to_world(const VoxelPoint& p) const {
        return origin_ + step_mm(0) * p.x + step_mm(1) * p.y + step_mm(2) * p.z;
    }
    [[nodiscard]] WorldPoint to_world(const Index& i) const { return to_world(centre_of(i)); }
    [[nodiscard]] Vector to_voxel_offset(const Vector& mm) const {
        return {dot(inverse_[0], mm), dot(inverse_[1], mm), dot(inverse_[2], mm)};
    }
    [[nodiscard]] VoxelPoint to_voxel(const WorldPoint& p) const { return VoxelPoint{} + to_voxel_offset(p - origin_); }
    /// The nearest voxel, which may lie outside the grid.
    [[nodiscard]] Index to_index(const WorldPoint& p) const;
    [[nodiscard]] bool contains(const WorldPoint& p) const { return box().contains(to_index(p)); }

    /// The voxels of this grid that a ball may touch.
    [[nodiscard]] Box box_around(const WorldPoint& centre, double radius_mm) const;
    /// Those that another grid's voxels may touch.
    [[nodiscard]] Box box_around(const Grid& other) const { return box_around(other.centre(), other.radius_mm()); }
    /// The same lattice over `box`, which may reach outside this grid.
    [[nodiscard]] Grid region(const Box& box) const { return {box.size(), to_world(box.begin), steps_mm_}; }
    /// The aligned grid with this spacing that covers this one.
    [[nodiscard]] Grid aligned_cover(const Vector& spacing_mm) const;

    friend bool operator==(const Grid&, const Grid&) = default;

private:
    Index size_;
    WorldPoint origin_;
    Steps steps_mm_{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    Steps inverse_ = steps_mm_;
};

}  // namespace nodulekit
