#pragma once

#include "nn/torch.h"

/// Blocks compute in the precision of their input and keep their parameters in fp32. That is mixed precision without
/// autocast's per-thread state.
namespace nodulekit::nn {

/// Convolution, batch norm and ReLU.
class ConvBlockImpl : public torch::nn::Module {
public:
    ConvBlockImpl(int in, int out, int kernel = 3, int stride = 1);

    at::Tensor forward(const at::Tensor& x);

    /// For inference: folds the norm into the convolution, which saves a pass over every activation.
    void freeze(at::ScalarType precision);

private:
    [[nodiscard]] at::Tensor convolve(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) const;

    int stride_;
    at::Tensor weight_;
    torch::nn::BatchNorm3d norm_;
    at::Tensor frozen_weight_;
    at::Tensor frozen_bias_;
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

/// [N, C, D, H, W] features as [N, D, H, W, C] in fp32, ready for a linear head.
at::Tensor by_cell(const at::Tensor& features);

/// `coarse` has half the size of `fine`. Each of its cells is added to the eight that it covers.
at::Tensor add_upsampled(const at::Tensor& fine, const at::Tensor& coarse);

/// Sigmoid focal loss of each logit (Lin et al. 2017), with gamma = 2.
at::Tensor focal_loss(const at::Tensor& logits, const at::Tensor& labels);

}  // namespace nodulekit::nn
