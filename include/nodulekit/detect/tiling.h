#pragma once

#include <vector>

#include "nodulekit/data/case.h"

namespace nodulekit {

struct Tile {
    /// What the network sees.
    Box input;
    /// The part whose output is kept. The cores of all tiles cover the volume once.
    Box core;
};

/// Cuts a volume into few tiles of at most `max_tile_voxels`, or into the smallest that the halo allows. With a halo as
/// wide as the network's reach, tiled and whole give one answer. `size` and `halo` are multiples of `stride`.
std::vector<Tile> plan_tiles(const Index& size, double max_tile_voxels, int halo, int stride);

/// An aligned grid over a case's search region, with a multiple of `stride` voxels along each axis. Its lattice is
/// fixed to the scan, so a slightly different lung mask does not move the voxels that a network sees.
Grid search_grid(const Case& scan, double spacing_mm, int stride);

}  // namespace nodulekit
