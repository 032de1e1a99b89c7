#pragma once

#include "nn/crops.h"
#include "proposals/backbone.h"
#include "proposals/losses.h"
#include "proposals/roi_head.h"

namespace nodulekit::proposals {

/// The region-proposal network with its false-positive head. By itself it is the papers' baseline.
class Network : public nn::Network {
public:
    struct Settings {
        explicit Settings(Config& config);

        nn::CropSettings input;
        BackboneSettings backbone;
        Anchors anchors;
        ScoreLoss score_loss;
        HeadSettings head;
    };

    /// `extra_cost` is what a method adds to the time and memory of the base, as a share of them.
    explicit Network(const Settings& settings, double extra_cost = 0);

    void begin(const Sampler& sampler, const Budget& budget) override;
    void advance(double share_done) override;
    [[nodiscard]] nn::NamedTensors make_batch(const Sampler& sampler, const nn::BatchKey& key,
                                              at::ScalarType precision) const override;
    nn::NamedTensors loss(const nn::NamedTensors& batch) override;
    std::vector<Finding> detect(const Case& scan, const nn::Device& device) override;

protected:
    virtual Features extract(const at::Tensor& volumes);
    virtual void add_targets(const nn::Crops& /*crops*/, nn::NamedTensors& /*batch*/) const {}
    virtual void complete_losses(const Features& /*features*/, const nn::NamedTensors& /*batch*/,
                                 nn::NamedTensors& /*losses*/) {}

    [[nodiscard]] Features run_backbone(const at::Tensor& volumes, const Refinement& refine) {
        return backbone_(volumes, refine);
    }
    [[nodiscard]] const nn::CropSettings& input() const { return settings_.input; }
    [[nodiscard]] int crop_side() const { return shape_->value().crop; }

private:
    /// A `Prediction` for each anchor, as [N, anchors, 7].
    at::Tensor propose(const Features& features);
    /// The best few of one sample's, decoded.
    [[nodiscard]] std::vector<ScoredCuboid> best_boxes(const at::Tensor& predictions, int side,
                                                       const Box& wanted) const;
    void add_head_losses(const Features& features, const at::Tensor& predictions, const nn::NamedTensors& batch,
                         nn::NamedTensors& losses);

    Settings settings_;
    nn::TrainedShape shape_;
    Backbone backbone_;
    nn::ConvBlock hidden_;
    torch::nn::Linear output_;
    RoiHead head_;
    /// Until it has, its scores mean nothing and detection does without them.
    at::Tensor head_has_joined_;
};

}  // namespace nodulekit::proposals
