#include "proposals/backbone.h"

#include "nodulekit/base/error.h"

namespace nodulekit::proposals {
namespace {

constexpr int stem_channels = 24;
constexpr std::array site_channels{32, 64, 64, 64, 64, 128};
constexpr std::size_t encoder_levels = 4;
constexpr int decoder_blocks = 3;

/// Each decoder level, with the encoder level that it joins.
constexpr std::array<std::pair<Site, Site>, 2> decoder_levels{
    {{Site::decoder8, Site::encoder8}, {Site::decoder4, Site::encoder4}}};

}  // namespace

BackboneSettings::BackboneSettings(Config& config)
    : width(nn::read_width(config)),
      blocks(config.sized_integers("network.blocks", {2, 2, 3, 3}, {1, 32})),
      convolve_before_pooling(config.flag("network.convolve_before_pooling", false)) {}

int BackboneSettings::channels_at(Site site) const {
    return nn::scaled(site_channels.at(static_cast<std::size_t>(site)), width);
}

BackboneImpl::BackboneImpl(const BackboneSettings& settings)
    : stem_(register_module("stem", nn::ConvStack(1, nn::scaled(stem_channels, settings.width), 2, 2))) {
    int in = nn::scaled(stem_channels, settings.width);
    for (std::size_t level = 0; level < encoder_levels; ++level) {
        const int out = settings.channels_at(static_cast<Site>(level));
        if (level > 0 && settings.convolve_before_pooling) {
            before_pooling_.emplace_back(register_module(std::format("down{}", level), nn::ConvBlock(in, in, 1)));
        }
        encoder_.emplace_back(
            register_module(std::format("forward{}", level + 1), nn::ResidualStack(in, out, settings.blocks[level])));
        in = out;
    }
    for (const auto& [site, skip] : decoder_levels) {
        const std::size_t number = ups_.size() + 1;
        ups_.emplace_back(register_module(std::format("up{}", number), nn::UpBlock(nn::ConvSpec{in, in})));
        decoder_.emplace_back(register_module(
            std::format("back{}", number),
            nn::ResidualStack(in + settings.channels_at(skip), settings.channels_at(site), decoder_blocks)));
        in = settings.channels_at(site);
    }
}

Features BackboneImpl::forward(const at::Tensor& volumes, const Refinement& refine) {
    std::map<Site, at::Tensor> skips;
    at::Tensor x = stem_(volumes);
    for (std::size_t level = 0; level < encoder_levels; ++level) {
        if (level > 0) {
            x = nn::halve(before_pooling_.empty() ? x : before_pooling_[level - 1](x));
        }
        const auto site = static_cast<Site>(level);
        x = refine(site, encoder_[level](x));
        skips[site] = level > 0 ? x : at::Tensor();
    }
    for (std::size_t level = 0; level < decoder_levels.size(); ++level) {
        const auto& [site, skip] = decoder_levels.at(level);
        x = refine(site, decoder_[level](ups_[level](x, skips.at(skip))));
    }
    return {skips.at(Site::encoder4), x};
}

}  // namespace nodulekit::proposals
