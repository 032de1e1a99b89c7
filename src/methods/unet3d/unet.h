#pragma once

#include "nn/blocks.h"

namespace nodulekit::unet3d {

constexpr int coarsest_stride = 8;

struct UNetSettings {
    explicit UNetSettings(Config& config);

    /// The dilation of each unit of the cascade, in order.
    [[nodiscard]] std::vector<int> dilations() const;

    bool residual;
    /// At strides 1, 2, 4 and 8.
    std::vector<int> widths;
    /// One for each block of the cascade.
    std::vector<int> rates;
    std::vector<int> multi_grid;
};

/// A residual unit whose one 3 x 3 x 3 convolution is dilated.
class DilatedUnitImpl : public torch::nn::Module {
public:
    DilatedUnitImpl(int channels, int dilation);

    at::Tensor forward(const at::Tensor& x) { return widen_(dilated_(narrow_(x)), x); }

private:
    nn::ConvBlock narrow_;
    nn::ConvBlock dilated_;
    nn::ConvBlock widen_;
};
TORCH_MODULE(DilatedUnit);

/// The plain 3D U-Net, or the one with a residual encoder that ends in a cascade of dilated blocks.
class UNetImpl : public torch::nn::Module {
public:
    explicit UNetImpl(const UNetSettings& settings);

    /// Each voxel's logit, as [N, D, H, W, 1].
    at::Tensor forward(at::Tensor x);

private:
    std::vector<std::function<at::Tensor(const at::Tensor&)>> encoder_;
    std::vector<DilatedUnit> cascade_;
    std::vector<nn::UpBlock> ups_;
    std::vector<nn::ConvStack> decoder_;
    torch::nn::Linear output_;
};
TORCH_MODULE(UNet);

}  // namespace nodulekit::unet3d
