#pragma once

#include "nodulekit/geometry/grid.h"

namespace nodulekit {

/// Each has the number of the patient axis that it cuts.
enum class Plane { sagittal, coronal, axial };

constexpr int axis_of(Plane plane) { return static_cast<int>(plane); }

/// A square of pixels as radiologists look at it: the patient's left, or back, on the right, and the head, or the
/// front, at the top.
inline Grid view_of(Plane plane, const WorldPoint& centre, double width_mm, int pixels) {
    const double step = width_mm / pixels;
    const Vector right = plane == Plane::sagittal ? Vector{0, 1, 0} : Vector{1, 0, 0};
    const Vector down = plane == Plane::axial ? Vector{0, 1, 0} : Vector{0, 0, -1};
    return Grid::centred({pixels, pixels, 1}, centre, {right * step, down * step, cross(right, down)});
}

/// Views that hold the whole of an aligned grid, with a border.
struct Framing {
    [[nodiscard]] double extent_mm(int axis) const { return region.size()[axis] * region.spacing_mm()[axis]; }

    [[nodiscard]] Grid view(Plane plane, double position_mm, int pixels) const {
        const int axis = axis_of(plane);
        WorldPoint centre = region.centre();
        centre[axis] = position_mm;
        return view_of(plane, centre, std::max(extent_mm((axis + 1) % 3), extent_mm((axis + 2) % 3)) + 40, pixels);
    }

    Grid region;
};

}  // namespace nodulekit
