#pragma once

#include "nn/blocks.h"

namespace nodulekit::unet3d {

struct ReducerSettings {
    explicit ReducerSettings(Config& config);

    bool enabled;
    int crop;
    int batch;
    /// The residual channels of each stage. Each stage halves the maps.
    std::vector<int> widths;
    int blocks;
    /// The dense channels that each block adds.
    int growth;
    int candidates;
};

/// Part of a block's output is added to the residual path, and the rest joins the dense path (Chen et al. 2017).
class DualPathBlockImpl : public torch::nn::Module {
public:
    /// A stage's first block has stride 2, and starts both paths anew.
    DualPathBlockImpl(int in, int residual, int growth, bool starts_stage);

    at::Tensor forward(const at::Tensor& x);

private:
    int residual_;
    nn::ConvBlock narrow_;
    nn::ConvBlock middle_;
    nn::ConvBlock widen_;
    nn::ConvBlock projection_ = nullptr;
};
TORCH_MODULE(DualPathBlock);

/// The false-positive reducer: one logit for each crop around a candidate.
class DualPathNetImpl : public torch::nn::Module {
public:
    explicit DualPathNetImpl(const ReducerSettings& settings);

    at::Tensor forward(const at::Tensor& volumes);

private:
    nn::ConvBlock stem_;
    std::vector<DualPathBlock> blocks_;
    torch::nn::Linear output_ = nullptr;
};
TORCH_MODULE(DualPathNet);

}  // namespace nodulekit::unet3d
