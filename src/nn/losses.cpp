#include "nn/losses.h"

namespace nodulekit::nn {

at::Tensor focal_loss(const at::Tensor& logits, const at::Tensor& labels) {
    return at::binary_cross_entropy_with_logits(logits, labels, {}, {}, at::Reduction::None) *
           (logits.sigmoid() - labels).square();
}

at::Tensor dice_loss(const at::Tensor& logits, const at::Tensor& shares) {
    const at::Tensor found = logits.sigmoid() * (shares >= 0);
    const at::Tensor truth = shares.clamp_min(0);
    return 1 - (2 * (found * truth).sum() + 1) / (found.sum() + truth.sum() + 1);
}

at::Tensor mask_cross_entropy(const at::Tensor& logits, const at::Tensor& shares) {
    const at::Tensor counted = (shares >= 0).to(at::kFloat);
    return at::binary_cross_entropy_with_logits(logits, shares.clamp_min(0), counted, {}, at::Reduction::Sum) /
           counted.sum().clamp_min(1);
}

at::Tensor weigh_by_uncertainty(const at::Tensor& loss, const at::Tensor& log_variance) {
    return loss * (-log_variance).exp() + log_variance;
}

}  // namespace nodulekit::nn
