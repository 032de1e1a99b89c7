#include <algorithm>
#include <set>

#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

/// For each patient axis, the grid's axis that runs most nearly along it.
Index nearest_axes(const Grid& grid) {
    std::array order{0, 1, 2};
    Index best;
    double best_agreement = -1;
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
        const double agreement = std::abs(unit(grid.step_mm(order[0])).x) + std::abs(unit(grid.step_mm(order[1])).y) +
                                 std::abs(unit(grid.step_mm(order[2])).z);
        if (agreement > best_agreement) {
            best_agreement = agreement;
            best = {order[0], order[1], order[2]};
        }
    }
    return best;
}

/// Brings `first`, a corner, to the origin. In place, since a second copy of a large scan would double the memory.
void mirror(CtVolume& scan, const Index& first) {
    const Index size = scan.size();
    parallel_for(first.z > 0 ? (size.z + 1) / 2 : size.z, [&](int z) {
        const int opposite = std::abs(first.z - z);
        for (const int slice : std::set{z, opposite}) {
            for (int y = 0; y < size.y; ++y) {
                std::int16_t* row = scan.row(y, slice);
                if (first.y - y > y) {
                    std::swap_ranges(row, row + size.x, scan.row(first.y - y, slice));
                }
                if (first.x > 0) {
                    std::reverse(row, row + size.x);
                }
            }
        }
        if (opposite != z) {
            std::ranges::swap_ranges(scan.slice(z), scan.slice(opposite));
        }
    });
}

/// `axes` says which of the scan's axes runs along each patient axis, forwards or backwards.
CtVolume reorder(CtVolume scan, const Index& axes, const Vector& spacing_mm) {
    const Grid& grid = scan.grid();
    Index size;
    Index first;
    std::array<std::ptrdiff_t, 3> strides{};
    for (int axis = 0; axis < 3; ++axis) {
        const int own = axes[axis];
        const bool backwards = grid.step_mm(own)[axis] < 0;
        Index next;
        next[own] = 1;
        size[axis] = grid.size()[own];
        first[own] = backwards ? size[axis] - 1 : 0;
        strides.at(static_cast<std::size_t>(axis)) =
            static_cast<std::ptrdiff_t>(grid.offset(next)) * (backwards ? -1 : 1);
    }
    const Grid aligned = Grid::aligned(size, grid.to_world(first), spacing_mm);
    if (axes == Index{0, 1, 2}) {
        mirror(scan, first);
        return {aligned, scan.storage()};
    }
    CtVolume result(aligned);
    parallel_for(size.z, [&](int z) {
        for (int y = 0; y < size.y; ++y) {
            const std::int16_t* in = &scan[first] + y * strides[1] + z * strides[2];
            std::int16_t* out = result.row(y, z);
            for (int x = 0; x < size.x; ++x) {
                out[x] = in[x * strides[0]];
            }
        }
    });
    return result;
}

}  // namespace

CtVolume align_to_patient(CtVolume scan) {
    constexpr double negligible_mm = 0.05;
    const Grid& grid = scan.grid();
    const Index axes = nearest_axes(grid);
    Vector spacing_mm;
    double worst_drift_mm = 0;
    for (int axis = 0; axis < 3; ++axis) {
        Vector sideways = grid.step_mm(axes[axis]);
        spacing_mm[axis] = length(sideways);
        sideways[axis] = 0;
        worst_drift_mm = std::max(worst_drift_mm, length(sideways) * grid.size()[axes[axis]]);
    }
    if (worst_drift_mm < negligible_mm) {
        return reorder(std::move(scan), axes, spacing_mm);
    }
    // Tilted slices cut across the new ones, so finer slices keep the interpolation from blurring them further.
    spacing_mm.z = std::min(spacing_mm.z, std::max({spacing_mm.z / 2, spacing_mm.x, 1.0}));
    return resample(scan, grid.aligned_cover(spacing_mm), air_hu);
}

}  // namespace nodulekit
