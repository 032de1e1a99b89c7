#include "methods/dbpndnet/segmenter.h"

namespace nodulekit::dbpndnet {
namespace {

using proposals::Site;

constexpr std::size_t deepest = 4;
constexpr std::size_t stride4_level = 2;
/// In the order of `Site`.
constexpr std::array<std::size_t, 6> site_levels{1, 2, 3, 4, 3, 2};
constexpr double initial_logit = -5;

nn::ConvSpec layer(int in, int out, int stride = 1) {
    return {.in = in, .out = out, .sliding = {stride}, .norm = nn::Norm::instance, .slope = 0.01F};
}

}  // namespace

SegmenterSettings::SegmenterSettings(Config& config)
    : widths(config.sized_integers("segmentation.widths", {8, 16, 32, 64, 128}, {1, 1024})),
      dropout(config.number("segmentation.dropout", 0.1, {0, 0.9})) {}

int SegmenterSettings::channels_at(Site site) const { return widths[site_levels.at(static_cast<std::size_t>(site))]; }

SegmenterImpl::SegmenterImpl(const SegmenterSettings& settings)
    : dropout_(settings.dropout), output_(register_module("output", torch::nn::Linear(settings.widths[0], 1))) {
    for (std::size_t level = 0; level <= deepest; ++level) {
        const int own = settings.widths[level];
        const int next = settings.widths[std::min(level + 1, deepest)];
        firsts_.emplace_back(
            register_module(std::format("first{}", level), nn::ConvBlock(layer(level == 0 ? 1 : own, own))));
        seconds_.emplace_back(
            register_module(std::format("second{}", level), nn::ConvBlock(layer(own, next, level < deepest ? 2 : 1))));
        if (level < deepest) {
            ups_.emplace_back(register_module(std::format("up{}", level), nn::UpBlock(layer(next, own))));
            merges_.emplace_back(register_module(std::format("merge{}", level), nn::ConvBlock(layer(2 * own, own))));
        }
    }
    output_->bias.detach().fill_(initial_logit);
}

Segmentation SegmenterImpl::forward(at::Tensor x, bool with_logits) {
    Segmentation result;
    std::vector<at::Tensor> skips;
    for (std::size_t level = 0; level <= deepest; ++level) {
        skips.push_back(firsts_[level](x));
        x = seconds_[level](at::feature_dropout(skips.back(), dropout_, is_training()));
    }
    result.maps = {
        {Site::encoder2, skips[1]}, {Site::encoder4, skips[2]}, {Site::encoder8, skips[3]}, {Site::encoder16, x}};
    for (std::size_t level = deepest; level-- > (with_logits ? 0 : stride4_level);) {
        x = merges_[level](ups_[level](x, skips[level]));
        if (level >= stride4_level) {
            result.maps[level == stride4_level ? Site::decoder4 : Site::decoder8] = x;
        }
    }
    if (with_logits) {
        result.logits = output_(nn::by_cell(x));
    }
    return result;
}

}  // namespace nodulekit::dbpndnet
