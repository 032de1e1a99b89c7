#pragma once

#include "nn/torch.h"

namespace nodulekit::nn {

/// Normalises, adds `residual` if it is defined, and applies a leaky ReLU. A `norm` without running statistics is an
/// instance norm. On a CPU in fp32 this takes two passes over the maps, where LibTorch's layers take five.
at::Tensor normalize(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& residual, float slope);

/// For inference: a group norm with the weights of `norm`, then a leaky ReLU. It may overwrite `x`.
at::Tensor normalize_groups(at::Tensor x, const torch::nn::BatchNorm3d& norm, int groups, float slope);

/// For slices: a batch norm or, where `norm` is null, a `bias`; a leaky ReLU with `slopes` by channel; and 3 x 3 max
/// pooling of stride 2.
at::Tensor normalize_and_pool(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& bias,
                              const at::Tensor& slopes, int padding);

}  // namespace nodulekit::nn
