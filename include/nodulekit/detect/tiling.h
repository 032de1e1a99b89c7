#pragma once

#include <vector>

#include "nodulekit/data/case.h"

namespace nodulekit {

struct Tile {
    /// What the network sees.
    Box input;
    /// The part whose output is kept. The cores of all tiles cover the volume once.
    Box core;

    /// Shrinks the input towards the core and a `halo`, in steps of `stride`, and not below `smallest`.
    void trim(int halo, int stride, int smallest);
};

/// Cuts a volume into few tiles of at most `max_tile_voxels`, or into the smallest that the halo allows. With a halo as
/// wide as the network's reach, tiled and whole give one answer. `size` and `halo` are multiples of `stride`.
std::vector<Tile> plan_tiles(const Index& size, double max_tile_voxels, int halo, int stride);

/// For a network whose answer depends on the size of its input: tiles of one `size`, which may reach beyond `grid`.
/// Their cores cover the search region once, and lie a `halo` inside them, except along an axis that one tile spans or
/// that has one voxel.
std::vector<Tile> plan_equal_tiles(const Case& scan, const Grid& grid, const Index& size, int halo);

/// The scan's own slices over its search region, with pixels of `spacing_mm` and a multiple of `stride` of them along
/// each side. Slices are skipped evenly as far as that leaves them no more than `max_gap_mm` apart.
Grid slice_grid(const Case& scan, double spacing_mm, double max_gap_mm, int stride);

/// An aligned grid over a case's search region, with a multiple of `stride` voxels along each axis. Its lattice is
/// fixed to the scan, so a slightly different lung mask does not move the voxels that a network sees.
Grid search_grid(const Case& scan, double spacing_mm, int stride);

}  // namespace nodulekit
