#pragma once

#include <vector>

#include "nodulekit/data/case.h"

namespace nodulekit {

/// A box along a grid's axes, in its voxels. A box on a slice is one voxel deep.
struct Cuboid {
    VoxelPoint centre;
    Vector size;
};

struct ScoredCuboid : Cuboid {
    double score = 0;
};

Cuboid cuboid_of(const Box& box);
double shared_volume(const Cuboid& a, const Cuboid& b);
/// Intersection over union.
double iou(const Cuboid& a, const Cuboid& b);

/// The best `limit` boxes that overlap no better one by more than `max_iou`, the best first.
std::vector<ScoredCuboid> suppress_boxes(std::vector<ScoredCuboid> boxes, double max_iou, std::size_t limit);

/// Joins boxes on neighbouring slices of `slices`, an aligned grid, into findings, the most probable first. A finding
/// takes its best box's score and width. It is marked down where it is much longer than wide or drifts sideways, as a
/// vessel does, or is much flatter than a ball.
std::vector<Finding> link_slice_boxes(const std::vector<std::vector<ScoredCuboid>>& by_slice, const Grid& slices);

}  // namespace nodulekit
