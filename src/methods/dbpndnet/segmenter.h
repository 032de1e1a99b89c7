#pragma once

#include "proposals/backbone.h"

namespace nodulekit::dbpndnet {

struct SegmenterSettings {
    explicit SegmenterSettings(Config& config);

    /// The channels of its map that has the size of the detection branch's at `site`.
    [[nodiscard]] int channels_at(proposals::Site site) const;

    /// At strides 1, 2, 4, 8 and 16.
    std::vector<int> widths;
    double dropout;
};

struct Segmentation {
    std::map<proposals::Site, at::Tensor> maps;
    /// [N, D, H, W, 1]
    at::Tensor logits;
};

/// The segmentation branch: a U-Net of five levels, with instance norm and leaky ReLUs.
class SegmenterImpl : public torch::nn::Module {
public:
    explicit SegmenterImpl(const SegmenterSettings& settings);

    /// Without logits it stops at stride 4, where the last link is, and so saves most of its work.
    Segmentation forward(at::Tensor x, bool with_logits);

private:
    double dropout_;
    std::vector<nn::ConvBlock> firsts_;
    std::vector<nn::ConvBlock> seconds_;
    std::vector<nn::UpBlock> ups_;
    std::vector<nn::ConvBlock> merges_;
    torch::nn::Linear output_;
};
TORCH_MODULE(Segmenter);

/// AWFM: the detection map, plus itself weighted at each cell by what the segmentation map says there.
class FusionImpl : public torch::nn::Module {
public:
    explicit FusionImpl(int segmentation_channels)
        : weigh_(register_module("weigh", nn::ConvBlock(nn::plain_pointwise(segmentation_channels, 1)))) {}

    at::Tensor forward(const at::Tensor& detection, const at::Tensor& segmentation) {
        return detection * (1 + weigh_(segmentation).sigmoid());
    }

private:
    nn::ConvBlock weigh_;
};
TORCH_MODULE(Fusion);

}  // namespace nodulekit::dbpndnet
