#pragma once

#include "methods/scout/settings.h"
#include "nn/blocks.h"
#include "nn/network.h"

namespace nodulekit::scout {

constexpr nn::Window window{-1024, 500};
constexpr int folded_block = 2;

/// A stage's crops and `Target`s.
struct Examples {
    at::Tensor crops;
    at::Tensor targets;
};

/// Scores every 4 mm cell of the lung.
class ProposerImpl : public torch::nn::Module {
public:
    explicit ProposerImpl(const ProposerSettings& settings);

    /// `Prediction`s, as [N, D, H, W, 5].
    at::Tensor forward(const at::Tensor& volumes);
    [[nodiscard]] Examples make_examples(const Sampler& sampler, const nn::BatchKey& key,
                                         at::ScalarType precision) const;
    std::vector<Finding> propose(const Case& scan, const nn::Device& device);

private:
    ProposerSettings settings_;
    nn::ConvStack fine_;
    nn::ConvStack middle_;
    nn::ConvStack coarse_;
    nn::ConvBlock lift_;
    nn::ConvBlock merge_;
    torch::nn::Linear head_;
};
TORCH_MODULE(Proposer);

/// Scores one candidate from a finer crop around it, and corrects its centre and size.
class RescorerImpl : public torch::nn::Module {
public:
    explicit RescorerImpl(const RescorerSettings& settings);

    /// `Prediction`s, as [N, 1, 1, 1, 5].
    at::Tensor forward(at::Tensor volumes);
    [[nodiscard]] Examples make_examples(const Sampler& sampler, const nn::BatchKey& key,
                                         at::ScalarType precision) const;
    /// `candidates` are ordered, the most probable first.
    void rescore(const Case& scan, std::vector<Finding>& candidates, const nn::Device& device);

private:
    RescorerSettings settings_;
    std::vector<nn::ConvStack> levels_;
    torch::nn::Linear head_;
};
TORCH_MODULE(Rescorer);

}  // namespace nodulekit::scout
