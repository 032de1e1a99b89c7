#include "proposals/losses.h"

#include "nn/losses.h"

namespace nodulekit::proposals {

ScoreLoss::ScoreLoss(Config& config)
    : focal(config.choice("loss.score", {"hard_examples", "focal"}) == "focal"),
      mu(config.number("loss.mu", 0.5, {0, 1})),
      negatives_per_positive(config.integer("loss.negatives_per_positive", 3, {1, 1e6})) {}

at::Tensor ScoreLoss::operator()(const at::Tensor& predictions, const at::Tensor& targets) const {
    const at::Tensor logits = predictions.select(-1, 0);
    const at::Tensor labels = targets.select(-1, 0);
    const at::Tensor positives = logits.masked_select(labels > 0);
    const std::int64_t count = std::max<std::int64_t>(positives.numel(), 1);
    if (focal) {
        return (nn::focal_loss(logits, labels.clamp_min(0)) * (labels >= 0)).sum() / count;
    }
    const at::Tensor drawn = logits.masked_select(targets.select(-1, 1) > 0);
    const at::Tensor hardest = std::get<0>(drawn.topk(std::min(drawn.numel(), negatives_per_positive * count)));
    return mu * at::softplus(-positives).sum() / count +
           (1 - mu) * at::softplus(hardest).sum() / std::max<std::int64_t>(hardest.numel(), 1);
}

at::Tensor cross_entropy(const at::Tensor& predictions, const at::Tensor& targets) {
    return at::binary_cross_entropy_with_logits(predictions.select(-1, 0), targets.select(-1, 0));
}

at::Tensor offset_loss(const at::Tensor& predictions, const at::Tensor& targets) {
    const at::Tensor positives = (targets.flatten(0, -2).select(1, 0) > 0).nonzero().flatten();
    const auto rows = [&](const at::Tensor& records, int first) {
        return records.flatten(0, -2).index_select(0, positives).slice(1, first);
    };
    return at::smooth_l1_loss(rows(predictions, 1), rows(targets, 2), at::Reduction::Sum) /
           std::max<std::int64_t>(positives.numel(), 1);
}

}  // namespace nodulekit::proposals
