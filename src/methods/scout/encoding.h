#pragma once

#include <vector>

#include "nodulekit/detect/detector.h"

/// Nodules to training targets, and network outputs back to findings. Both stages predict the same five numbers.
namespace nodulekit::scout {

/// Voxels to a cell of the proposer's output, along each axis.
constexpr int cell_stride = 4;
constexpr int coarsest_stride = 8;
/// How far, in voxels, the proposer and its peak picking see.
constexpr int proposer_reach = 48;
constexpr int rescorer_crop = 32;

/// A nodule as seen from a point of a grid. Lengths are in that grid's voxels, so scaling a crop scales the nodule.
struct Shape {
    std::array<float, 3> offset;
    float log_diameter;
};

struct Prediction {
    float logit;
    Shape shape;
};

struct Target {
    float label;
    /// 0 where the score is ignored.
    float score_weight;
    float shape_weight;
    Shape shape;
};

Shape encode_shape(const Nodule& nodule, const Grid& grid, const WorldPoint& from);
Finding decode(const Prediction& prediction, const Grid& grid, const WorldPoint& from);

/// The centres of the proposer's cells over a grid of voxels.
Grid cell_grid(const Grid& voxels);

/// Cells near a nodule's centre are positive. The rest of it, a margin, and every excluded finding are ignored.
void encode_cells(const Labels& labels, const Grid& voxels, Volume<Target>& cells);

/// The local maxima of the score among `wanted`, a box of cells.
std::vector<Finding> decode_peaks(const Volume<Prediction>& cells, const Grid& voxels, const Box& wanted);

/// The rescorer's voxel size for a candidate: a large one is seen from further away, so that all of it fits.
double rescorer_spacing_mm(double diameter_mm, double finest_mm);

}  // namespace nodulekit::scout
