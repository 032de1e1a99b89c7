#include "methods/unet3d/dual_path.h"

#include <format>

namespace nodulekit::unet3d {
namespace {

constexpr int stem_channels = 16;

}  // namespace

ReducerSettings::ReducerSettings(Config& config)
    : enabled(config.flag("reducer.enabled", true)),
      crop(config.integer("reducer.crop", 32, {16, 128})),
      batch(config.integer("reducer.batch", 16, {2, 4096})),
      widths(config.sized_integers("reducer.widths", {32, 64, 96}, {1, 1024})),
      blocks(config.integer("reducer.blocks", 2, {1, 32})),
      growth(config.integer("reducer.growth", 8, {1, 256})),
      candidates(config.integer("reducer.candidates", 300, {1, 1e4})) {}

DualPathBlockImpl::DualPathBlockImpl(int in, int residual, int growth, bool starts_stage)
    : residual_(residual),
      narrow_(register_module("narrow", nn::ConvBlock(in, nn::scaled(residual, 0.5), 1))),
      middle_(register_module("middle", nn::ConvBlock(nn::scaled(residual, 0.5), residual, 3, starts_stage ? 2 : 1))),
      widen_(register_module(
          "widen", nn::ConvBlock(nn::ConvSpec{.in = residual, .out = residual + growth, .kernel = 1, .slope = 1}))) {
    if (starts_stage) {
        projection_ = register_module(
            "projection", nn::ConvBlock(nn::ConvSpec{.in = in, .out = residual + growth, .kernel = 1, .slope = 1}));
    }
}

at::Tensor DualPathBlockImpl::forward(const at::Tensor& x) {
    const at::Tensor kept = projection_ ? projection_(nn::every_other(x)) : x;
    const at::Tensor added = widen_(middle_(narrow_(x)));
    return nn::join(kept.slice(1, 0, residual_) + added.slice(1, 0, residual_),
                    nn::join(kept.slice(1, residual_), added.slice(1, residual_)))
        .relu();
}

DualPathNetImpl::DualPathNetImpl(const ReducerSettings& settings)
    : stem_(register_module("stem", nn::ConvBlock(1, stem_channels, 3, 2))) {
    int in = stem_channels;
    for (const int width : settings.widths) {
        for (int block = 0; block < settings.blocks; ++block) {
            blocks_.emplace_back(register_module(std::format("block{}", blocks_.size()),
                                                 DualPathBlock(in, width, settings.growth, block == 0)));
            in = width + (block + 2) * settings.growth;
        }
    }
    output_ = register_module("output", torch::nn::Linear(in, 1));
}

at::Tensor DualPathNetImpl::forward(const at::Tensor& volumes) {
    at::Tensor x = stem_(volumes);
    for (DualPathBlock& block : blocks_) {
        x = block(x);
    }
    return output_(nn::by_cell(x).mean({1, 2, 3})).flatten();
}

}  // namespace nodulekit::unet3d
