#pragma once

#include "nn/torch.h"

namespace nodulekit::nn {

/// Normalises `x`, adds `residual` if it is defined, and applies a leaky ReLU. A `norm` that keeps no running
/// statistics is an instance norm. On a CPU in fp32 this takes two passes over the maps each way, instead of five.
at::Tensor normalize(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& residual, float slope);

}  // namespace nodulekit::nn
