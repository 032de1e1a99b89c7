#pragma once

#include <format>

#include "nn/blocks.h"

namespace nodulekit::proposals {

constexpr int coarsest_stride = 16;

/// The maps that a method may alter, by path and stride.
enum class Site { encoder2, encoder4, encoder8, encoder16, decoder8, decoder4 };

using Refinement = std::function<at::Tensor(Site, const at::Tensor&)>;

struct BackboneSettings {
    explicit BackboneSettings(Config& config);

    [[nodiscard]] int channels_at(Site site) const;

    /// Multiplies every number of channels.
    double width;
    /// Residual blocks at strides 2, 4, 8 and 16.
    std::vector<int> blocks;
    bool convolve_before_pooling;
};

struct Features {
    /// The encoder's map at stride 4, which the false-positive head pools from.
    at::Tensor early;
    /// The decoder's, which the proposals come from.
    at::Tensor decoded;
    /// For a method that segments.
    at::Tensor mask_logits = {};
};

/// A residual encoder down to stride 16, and a decoder back up to stride 4.
class BackboneImpl : public torch::nn::Module {
public:
    explicit BackboneImpl(const BackboneSettings& settings);

    Features forward(const at::Tensor& volumes, const Refinement& refine);

private:
    nn::ConvStack stem_;
    std::vector<nn::ConvBlock> before_pooling_;
    std::vector<nn::ResidualStack> encoder_;
    std::vector<nn::UpBlock> ups_;
    std::vector<nn::ResidualStack> decoder_;
};
TORCH_MODULE(Backbone);

}  // namespace nodulekit::proposals
