#pragma once

#include "nn/torch.h"

namespace nodulekit::nn {

/// Sigmoid focal loss of each logit (Lin et al. 2017), with gamma = 2.
at::Tensor focal_loss(const at::Tensor& logits, const at::Tensor& labels);

/// One less the overlap of the whole batch. Here and below, voxels with a negative share are left out.
at::Tensor dice_loss(const at::Tensor& logits, const at::Tensor& shares);

at::Tensor mask_cross_entropy(const at::Tensor& logits, const at::Tensor& shares);

/// A task's loss under a learned weight (Kendall et al. 2018). The added term keeps the weight from falling to 0.
at::Tensor weigh_by_uncertainty(const at::Tensor& loss, const at::Tensor& log_variance);

}  // namespace nodulekit::nn
