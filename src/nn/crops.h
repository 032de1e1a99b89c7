#pragma once

#include "nn/network.h"
#include "nodulekit/detect/tiling.h"

/// Cubes and slices of a scan as the papers' networks see them, in training and at detection.
namespace nodulekit::nn {

struct CropSettings {
    /// The arguments are the method's defaults.
    CropSettings(Config& config, const BatchShape& shape, int stride, double usual_spacing_mm = 1);

    BatchShape wanted;
    double spacing_mm;
    Window window;
    /// What stands in for everything outside the search region.
    float outside_hu;
    /// The other crops lie anywhere in the lungs.
    double nodule_share;
};

struct Crop {
    Scene scene;
    Grid grid;
};

struct Crops {
    at::Tensor volumes;
    std::vector<Crop> crops;

    /// `nodule_shares`, as [N, D, H, W, 1].
    [[nodiscard]] at::Tensor masks() const;
};

/// Renders the scene that `place` chooses for each of `count` samples, with its focus up to `reach_mm` from the middle
/// along each axis. A slice, which is one voxel deep, always passes through the focus.
Crops render_crops(const Sampler& sampler, const BatchKey& key, const CropSettings& settings, int count,
                   const Index& size, at::ScalarType precision, const std::function<Scene(int, Random&)>& place,
                   const std::function<double(const Scene&)>& reach_mm);

/// With a nodule anywhere in the part of a crop that detection keeps, or with none.
Crops draw_crops(const Sampler& sampler, const BatchKey& key, const CropSettings& settings, const BatchShape& shape,
                 at::ScalarType precision);

/// The border of a tile whose output is dropped, since the network sees too little around it.
constexpr int halo_of(int side) { return std::max(4, side / 64 * 4); }

/// Calls `visit` with a few `grids` of one size at a time: the number of the first, and the network's input on the
/// device.
void for_inputs(const Case& scan, const std::vector<Grid>& grids, const CropSettings& settings, const Device& device,
                const std::function<void(std::size_t, const at::Tensor&)>& visit);

std::vector<Grid> inputs_of(const std::vector<Tile>& tiles, const Grid& whole);
std::vector<Grid> cubes_around(std::span<const Finding> findings, int side, double spacing_mm);

/// From the network's input to a logit for each voxel, as [N, D, H, W, 1].
using Logits = std::function<at::Tensor(const at::Tensor&)>;

/// For each finding, the connected voxels with a positive logit that reach into it.
std::vector<Mask> segment_findings(const Case& scan, std::span<const Finding> findings, const CropSettings& settings,
                                   int side, const Device& device, const Logits& logits_of);

/// For a network in which nothing looks at the whole input, so that tiles at the lungs' rim can be trimmed.
struct Segmenting {
    /// Of a tile. It is trimmed in steps of `stride`, and not below `least_side`.
    int side;
    int stride = 1;
    int least_side = 32;
    double threshold = 0.5;
};

/// A candidate for each connected group of voxels over the threshold, with about their mean probability.
std::vector<Finding> segment_scan(const Case& scan, const CropSettings& settings, const Segmenting& how,
                                  const Device& device, const Logits& logits_of);

}  // namespace nodulekit::nn
