#pragma once

#include "nn/convolution.h"
#include "nn/device.h"
#include "nodulekit/base/config.h"
#include "nodulekit/base/tensor_file.h"

/// Blocks compute in the precision of their input and keep their parameters in fp32. That is mixed precision without
/// autocast's per-thread state.
namespace nodulekit::nn {

/// With a norm over groups of channels, or with none, a convolution has a bias. Such a norm is for inference alone.
enum class Norm { batch, instance, eight_groups, none };

struct ConvSpec {
    int in;
    int out;
    int kernel = 3;
    Sliding sliding = {};
    /// For slices.
    bool planar = false;
    Norm norm = Norm::batch;
    /// Of the leaky ReLU: 0 is a ReLU, and 1 is no activation.
    float slope = 0;
    /// The norm's first weight.
    double gain = 1;
};

/// A residual branch starts weak, so that a deep network starts shallow and learns in few steps.
constexpr double residual_gain = 0.2;

constexpr ConvSpec plain_pointwise(int in, int out) {
    return {.in = in, .out = out, .kernel = 1, .norm = Norm::none, .slope = 1};
}

/// Convolution, norm and activation.
class ConvBlockImpl : public torch::nn::Module {
public:
    explicit ConvBlockImpl(const ConvSpec& spec);
    /// With batch norm and a ReLU.
    ConvBlockImpl(int in, int out, int kernel = 3, int stride = 1)
        : ConvBlockImpl(ConvSpec{in, out, kernel, {stride}}) {}

    /// `residual` is added before the activation.
    at::Tensor forward(const at::Tensor& x, const at::Tensor& residual = {});
    /// For inference: folds a batch norm into the convolution, which saves a pass over every activation, and gives up
    /// the weights as they were.
    void freeze(at::ScalarType precision);

private:
    ConvSpec spec_;
    at::Tensor weight_;
    at::Tensor bias_;
    torch::nn::BatchNorm3d norm_ = nullptr;
    std::optional<FrozenConvolution> frozen_;
};
TORCH_MODULE(ConvBlock);

/// `depth` blocks of one width; the first has the stride.
class ConvStackImpl : public torch::nn::Module {
public:
    ConvStackImpl(int in, int out, int depth, int stride);

    at::Tensor forward(at::Tensor x);

private:
    std::vector<ConvBlock> blocks_;
};
TORCH_MODULE(ConvStack);

/// `depth` of ResNet's basic blocks: two convolutions beside a shortcut, which is projected where the width changes.
class ResidualStackImpl : public torch::nn::Module {
public:
    ResidualStackImpl(int in, int out, int depth);

    at::Tensor forward(at::Tensor x);

private:
    std::vector<std::pair<ConvBlock, ConvBlock>> blocks_;
    ConvBlock projection_ = nullptr;
};
TORCH_MODULE(ResidualStack);

/// A 2 x 2 x 2 transposed convolution of stride 2, then the norm and activation of `spec`, joined by a skip.
class UpBlockImpl : public torch::nn::Module {
public:
    explicit UpBlockImpl(const ConvSpec& spec);

    at::Tensor forward(const at::Tensor& x, const at::Tensor& skip);
    /// As a `ConvBlock`'s.
    void freeze(at::ScalarType precision);

private:
    float slope_;
    at::Tensor weight_;
    torch::nn::BatchNorm3d norm_;
    std::optional<FrozenUpsampling> frozen_;
};
TORCH_MODULE(UpBlock);

/// Loads `weights`, and makes the network ready for inference alone.
void load_frozen(torch::nn::Module& network, const StoredTensors& weights, const Device& device);

/// `network.width`, which multiplies a paper's numbers of channels.
double read_width(Config& config);
/// To the nearest positive multiple of 8.
int scaled(int channels, double width);

/// [N, C, D, H, W] features as [N, D, H, W, C] in fp32, ready for a linear head.
at::Tensor by_cell(const at::Tensor& features);

/// `coarse` has half the size of `fine`. Each of its cells is added to the eight that it covers.
at::Tensor add_upsampled(const at::Tensor& fine, const at::Tensor& coarse);

/// 2 x 2 x 2 max pooling.
at::Tensor halve(const at::Tensor& maps);
/// The cells that a convolution of stride 2 is centred on.
at::Tensor every_other(const at::Tensor& maps);

}  // namespace nodulekit::nn
