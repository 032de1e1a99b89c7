#include "methods/unet3d/unet.h"

#include <format>

namespace nodulekit::unet3d {
namespace {

constexpr int units_per_block = 3;
constexpr double initial_logit = -4;

int narrowed(int channels) { return std::max(1, channels / 2); }

}  // namespace

UNetSettings::UNetSettings(Config& config)
    : residual(config.flag("unet.residual", true)),
      widths(config.sized_integers("unet.widths", {16, 32, 64, 128}, {1, 1024})),
      rates(config.integers("unet.rates", {2, 4, 8, 16}, {1, 64})),
      multi_grid(config.integers("unet.multi_grid", {1, 2, 4}, {1, 64})) {}

std::vector<int> UNetSettings::dilations() const {
    std::vector<int> all;
    for (const int rate : rates) {
        std::ranges::transform(multi_grid, std::back_inserter(all), [=](int unit_rate) { return rate * unit_rate; });
    }
    return all;
}

DilatedUnitImpl::DilatedUnitImpl(int channels, int dilation)
    : narrow_(register_module("narrow", nn::ConvBlock(channels, narrowed(channels), 1))),
      dilated_(register_module(
          "dilated",
          nn::ConvBlock(nn::ConvSpec{.in = narrowed(channels), .out = narrowed(channels), .sliding = {1, dilation}}))),
      widen_(register_module(
          "widen", nn::ConvBlock(nn::ConvSpec{
                       .in = narrowed(channels), .out = channels, .kernel = 1, .gain = nn::residual_gain}))) {}

UNetImpl::UNetImpl(const UNetSettings& settings)
    : output_(register_module("output", torch::nn::Linear(settings.widths[0], 1))) {
    const std::vector<int>& widths = settings.widths;
    for (std::size_t level = 0; level < widths.size(); ++level) {
        const auto add = [&](const auto& stack) {
            encoder_.emplace_back([own = register_module(std::format("encoder{}", level), stack)](const at::Tensor& x) {
                return own->forward(x);
            });
        };
        if (level == 0) {
            add(nn::ConvStack(1, widths[0], settings.residual ? 1 : 2, 1));
            continue;
        }
        if (settings.residual) {
            add(nn::ResidualStack(widths[level - 1], widths[level], units_per_block));
        } else {
            add(nn::ConvStack(widths[level - 1], widths[level], 2, 1));
        }
        const int finer = widths[level - 1];
        ups_.emplace_back(register_module(std::format("up{}", level), nn::UpBlock(nn::ConvSpec{widths[level], finer})));
        decoder_.emplace_back(register_module(std::format("decoder{}", level), nn::ConvStack(2 * finer, finer, 2, 1)));
    }
    for (const int dilation : settings.dilations()) {
        cascade_.emplace_back(
            register_module(std::format("cascade{}", cascade_.size()), DilatedUnit(widths.back(), dilation)));
    }
    output_->bias.detach().fill_(initial_logit);
}

at::Tensor UNetImpl::forward(at::Tensor x) {
    std::vector<at::Tensor> skips;
    for (const auto& level : encoder_) {
        x = skips.emplace_back(level(skips.empty() ? x : nn::halve(x)));
    }
    for (DilatedUnit& unit : cascade_) {
        x = unit(x);
    }
    for (std::size_t level = ups_.size(); level-- > 0;) {
        x = ups_[level](x, std::exchange(skips[level], {}));
        x = decoder_[level](x);
    }
    return output_(nn::by_cell(x));
}

}  // namespace nodulekit::unet3d
