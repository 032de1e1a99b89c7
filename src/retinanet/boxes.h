#pragma once

#include "nodulekit/detect/boxes.h"
#include "nodulekit/detect/tiling.h"

/// Where MONAI's detector looks, and how it turns the network's output into boxes.
namespace nodulekit::retinanet {

constexpr int anchor_count = 3;
constexpr int level_count = 3;

constexpr Index stride_of(int level) { return {4 << level, 4 << level, 2 << level}; }

/// What the network says of one cell of a level.
struct Cell {
    std::array<float, anchor_count> logits;
    /// For each anchor: a shift in its own sizes, then the logarithms of the factors on them.
    std::array<std::array<float, 6>, anchor_count> changes;
};

/// The scan as MONAI resamples it: RAS, at 0.703125 x 0.703125 x 1.25 mm.
Grid network_grid(const Grid& scan);

/// Grown to whole cells of the coarsest level.
Box in_whole_cells(const Box& voxels);

/// MONAI's sliding windows, which overlap by a quarter. A volume that is smaller than one is taken whole.
std::vector<Tile> sliding_windows(const Index& size, const Index& window);

/// The best boxes of a volume of `size`, the best first, from each level's cells over `part` of it.
std::vector<ScoredCuboid> select_boxes(std::span<const std::span<const Cell>> levels, const Box& part,
                                       const Index& size, bool centred_anchors);

}  // namespace nodulekit::retinanet
