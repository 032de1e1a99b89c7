#pragma once

#include "nn/torch.h"
#include "nodulekit/base/config.h"

/// Each takes `Prediction`s and `Target`s along the last axis.
namespace nodulekit::proposals {

struct ScoreLoss {
    explicit ScoreLoss(Config& config);

    /// Of the proposals: mu times the positives' cross-entropy plus 1 - mu times the hardest drawn negatives', or the
    /// focal loss of all anchors for each positive.
    at::Tensor operator()(const at::Tensor& predictions, const at::Tensor& targets) const;

    bool focal;
    double mu;
    int negatives_per_positive;
};

/// The mean cross-entropy, for the false-positive head.
at::Tensor cross_entropy(const at::Tensor& predictions, const at::Tensor& targets);

/// Smooth L1, summed over the six offsets and averaged over the positives.
at::Tensor offset_loss(const at::Tensor& predictions, const at::Tensor& targets);

}  // namespace nodulekit::proposals
