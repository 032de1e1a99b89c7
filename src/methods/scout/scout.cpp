#include "methods/scout/lobes.h"
#include "methods/scout/stages.h"
#include "nn/losses.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"

namespace nodulekit::scout {
namespace {

/// The fields of `Prediction` and `Target`, along a tensor's last axis.
struct Fields {
    Fields(const at::Tensor& predictions, const at::Tensor& targets)
        : logit(predictions.select(-1, 0)),
          label(targets.select(-1, 0)),
          score_weight(targets.select(-1, 1)),
          shape_weight(targets.select(-1, 2)),
          shape_error(
              at::smooth_l1_loss(predictions.slice(-1, 1), targets.slice(-1, 3), at::Reduction::None, 0.1).sum(-1)) {}

    [[nodiscard]] at::Tensor nodule_count() const { return shape_weight.sum().clamp_min(1); }
    [[nodiscard]] at::Tensor shape_loss() const { return 0.5 * (shape_error * shape_weight).sum() / nodule_count(); }

    at::Tensor logit;
    at::Tensor label;
    at::Tensor score_weight;
    at::Tensor shape_weight;
    at::Tensor shape_error;
};

/// The two stages learn side by side. They share no weights; the first's mistakes become the second's negatives.
class Scout : public nn::Network {
public:
    Scout(const ProposerSettings& proposer, const RescorerSettings& rescorer)
        : proposer_(register_module("proposer", Proposer(proposer))),
          rescorer_(register_module("rescorer", Rescorer(rescorer))) {}

    [[nodiscard]] nn::NamedTensors make_batch(const Sampler& sampler, const nn::BatchKey& key,
                                              at::ScalarType precision) const override {
        const Examples wide = proposer_->make_examples(sampler, key, precision);
        const Examples close = rescorer_->make_examples(sampler, key, precision);
        return {{"wide", wide.crops},
                {"wide_targets", wide.targets},
                {"close", close.crops},
                {"close_targets", close.targets}};
    }

    nn::NamedTensors loss(const nn::NamedTensors& batch) override {
        const Fields wide(proposer_(batch.at("wide")), batch.at("wide_targets"));
        const Fields close(rescorer_(batch.at("close")), batch.at("close_targets"));
        // A miss by the proposer is final, and a false alarm is not, so its positives count double.
        const at::Tensor cell_losses = nn::focal_loss(wide.logit, wide.label) * wide.score_weight * (1 + wide.label);
        return {{"proposer_score", cell_losses.sum() / wide.nodule_count()},
                {"proposer_shape", wide.shape_loss()},
                {"rescorer_score", 2 * at::binary_cross_entropy_with_logits(close.logit, close.label)},
                {"rescorer_shape", close.shape_loss()}};
    }

    std::vector<Finding> detect(const Case& scan, const nn::Device& device) override {
        const Stopwatch clock;
        std::vector<Finding> findings = proposer_->propose(scan, device);
        const double proposing_s = clock.seconds();
        rescorer_->rescore(scan, findings, device);
        log::debug("{}: proposer {:.3f} s, rescorer {:.3f} s ({})", scan.id, proposing_s, clock.seconds() - proposing_s,
                   device.description());
        return best_findings(scan, merge_lobes(scan.hu, best_findings(scan, std::move(findings))));
    }

private:
    Proposer proposer_;
    Rescorer rescorer_;
};

const MethodRegistration registration("scout", [](Config& config) {
    return nn::make_network_method(config, [proposer = ProposerSettings(config), rescorer = RescorerSettings(config)] {
        return std::make_shared<Scout>(proposer, rescorer);
    });
});

}  // namespace
}  // namespace nodulekit::scout
