#pragma once

#include "retinanet/network.h"

namespace nodulekit::retinanet {

struct Settings {
    explicit Settings(Config& config);

    /// Whether to search the whole scan in MONAI's own windows, instead of the lungs' box in tiles.
    bool whole;
    Index window;
    double max_tile_voxels;
    bool centred_anchors;
};

class RetinaDetector : public Detector {
public:
    RetinaDetector(const Settings& settings, const nn::NamedTensors& monai_weights, const Compute& compute);

    /// On the scan's `network_grid`.
    [[nodiscard]] std::vector<ScoredCuboid> find_boxes(const Case& scan) const;
    [[nodiscard]] std::vector<Finding> detect(const Case& scan) const override;

private:
    [[nodiscard]] std::vector<at::Tensor> search(const Case& scan, const Grid& grid, const Box& input) const;

    Settings settings_;
    nn::Device device_;
    std::shared_ptr<Network> network_;
};

}  // namespace nodulekit::retinanet
