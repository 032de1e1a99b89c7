#pragma once

#include <vector>

#include "nodulekit/geometry/volume.h"

namespace nodulekit {

/// The voxels within `radius_mm` of the mask, as ones.
Mask dilate(const Mask& mask, double radius_mm);
/// The voxels further than `radius_mm` from the background. The grid's edge does not count as background.
Mask erode(const Mask& mask, double radius_mm);

/// The smallest box that holds every non-zero voxel.
Box bounding_box(const Mask& mask);
/// Of those in `part`.
Box bounding_box(const Mask& mask, const Box& part);

/// Clears the voxels that are set in `other`. Both hold ones and zeros, on one grid.
void subtract(Mask& mask, const Mask& other);

/// Visits the voxels of `grid` whose centres lie in the mask.
template <class Visit>
void for_voxels_under(const Mask& mask, const Grid& grid, const Visit& visit) {
    grid.box_around(mask.grid()).for_each([&](const Index& i) {
        if (mask.at(grid.to_world(i), 0) != 0) {
            visit(i);
        }
    });
}

/// Neighbouring non-zero voxels of one row.
struct Run {
    Index first;
    int length;
};

struct Component {
    std::vector<Run> runs;
    std::size_t voxel_count = 0;
    Box box;

    [[nodiscard]] double volume_ml(const Grid& grid) const {
        return static_cast<double>(voxel_count) * grid.voxel_volume_mm3() / 1000;
    }
    [[nodiscard]] VoxelPoint centre() const;

    template <class Visit>
    void for_each(const Visit& visit) const {
        for (const Run& run : runs) {
            Box{run.first, run.first + Index{run.length, 1, 1}}.for_each(visit);
        }
    }
};

enum class Connect { in_3d, within_slices };

/// Groups of non-zero voxels that share faces, largest first.
std::vector<Component> connected_components(const Mask& mask, Connect connect);

void paint(Mask& mask, const Component& component, std::uint8_t value);

/// Sets the background that a slice's mask encloses.
void fill_holes_in_slices(Mask& mask);

/// A mask of the voxels that pass `test`.
template <class T, class Test>
Mask select(const Volume<T>& volume, const Test& test) {
    Mask mask(volume.grid());
    std::ranges::transform(volume.voxels(), mask.voxels().begin(), test);
    return mask;
}

}  // namespace nodulekit
