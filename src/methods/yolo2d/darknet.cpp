#include "methods/yolo2d/darknet.h"

#include <format>

#include "methods/yolo2d/encoding.h"
#include "nn/bridge.h"

namespace nodulekit::yolo2d {
namespace {

constexpr int stem_channels = 32;
constexpr int level_count = 3;
constexpr int neck_depth = 5;
constexpr int object_field = 4;
constexpr double initial_logit = -5;

at::Tensor doubled(const at::Tensor& maps) {
    const at::IntArrayRef n = maps.sizes();
    return maps.permute({0, 2, 3, 4, 1})
        .reshape({n[0], n[3], 1, n[4], 1, n[1]})
        .expand({-1, -1, 2, -1, 2, -1})
        .reshape({n[0], 1, 2 * n[3], 2 * n[4], n[1]})
        .permute({0, 4, 1, 2, 3});
}

}  // namespace

DarknetSettings::DarknetSettings(Config& config)
    : width(nn::read_width(config)),
      blocks(config.sized_integers("network.blocks", {1, 2, 4, 4, 4}, {0, 32})),
      scales(config.integer("network.scales", 2, {1, level_count})),
      norm(config.choice("network.norm", {"batch", "instance"}) == "batch" ? nn::Norm::batch : nn::Norm::instance) {}

nn::ConvBlock DarknetImpl::add(const std::string& name, int in, int out, int kernel, int stride, double gain) {
    return register_module(name, nn::ConvBlock(nn::ConvSpec{in, out, kernel, {stride}, true, norm_, 0.1F, gain}));
}

DarknetImpl::DarknetImpl(const DarknetSettings& settings)
    : norm_(settings.norm), colour_(register_module("colour", nn::ConvBlock(nn::plain_pointwise(1, 3)))) {
    const auto channels = [&](int halvings) { return nn::scaled(stem_channels << halvings, settings.width); };
    stem_ = add("stem", 3, channels(0), 3);
    for (int stage = 1; const int blocks : settings.blocks) {
        const int own = channels(stage);
        const int narrow = channels(stage - 1);
        stages_.push_back({add(std::format("down{}", stage), narrow, own, 3, 2)});
        for (int block = 0; block < blocks; ++block) {
            const nn::ConvBlock first = add(std::format("block{}_{}a", stage, block), own, narrow, 1);
            stages_.back().residuals.emplace_back(
                first, add(std::format("block{}_{}b", stage, block), narrow, own, 3, 1, nn::residual_gain));
        }
        ++stage;
    }
    for (int scale = level_count - 1; scale >= 0; --scale) {
        const int wide = channels(scale + 3);
        const int narrow = channels(scale + 2);
        Level& level = levels_.emplace_back();
        if (levels_.size() > 1) {
            level.lift = add(std::format("lift{}", scale), wide, narrow, 1);
        }
        for (int i = 0; i < neck_depth; ++i) {
            const std::string name = std::format("neck{}_{}", scale, i);
            level.neck.push_back(i % 2 == 1 ? add(name, narrow, wide, 3)
                                            : add(name, i == 0 && level.lift ? wide + narrow : wide, narrow, 1));
        }
        if (scale < settings.scales) {
            level.head = add(std::format("head{}", scale), narrow, wide, 3);
            level.output = register_module(std::format("output{}", scale),
                                           torch::nn::Linear(wide, anchors_per_scale * nn::field_count<Prediction>));
            level.output->weight.detach().mul_(0.1);
            level.output->bias.detach()
                .zero_()
                .view({anchors_per_scale, -1})
                .select(1, object_field)
                .fill_(initial_logit);
        }
    }
}

at::Tensor DarknetImpl::forward(const at::Tensor& slices) {
    at::Tensor x = stem_(colour_(slices));
    std::vector<at::Tensor> skips;
    for (Stage& stage : stages_) {
        x = stage.down(x);
        for (auto& [first, second] : stage.residuals) {
            const at::Tensor branch = second(first(x));
            x = x.requires_grad() ? x + branch : x.add_(branch);
        }
        skips.push_back(x);
    }
    std::vector<at::Tensor> predictions;
    for (Level& level : levels_) {
        if (level.lift) {
            x = nn::join(doubled(level.lift(x)), skips.back());
        }
        skips.pop_back();
        for (nn::ConvBlock& block : level.neck) {
            x = block(x);
        }
        if (level.head) {
            predictions.insert(
                predictions.begin(),
                level.output(nn::by_cell(level.head(x))).view({x.size(0), -1, nn::field_count<Prediction>}));
        }
    }
    return at::cat(predictions, 1);
}

LossWeights::LossWeights(Config& config)
    : classification(config.number("loss.classification_weight", 5, {0.01, 1000})) {}

std::map<std::string, at::Tensor> yolo_loss(const at::Tensor& predictions, const at::Tensor& targets,
                                            const LossWeights& weights) {
    const auto cross_entropy = [](const at::Tensor& logits, const at::Tensor& labels, const at::Tensor& weight) {
        return at::binary_cross_entropy_with_logits(logits, labels, weight, {}, at::Reduction::Sum) / logits.size(0);
    };
    const at::Tensor object = targets.slice(2, object_field);
    const at::Tensor positive = object.clamp_min(0);
    const at::Tensor size_error = predictions.slice(2, 2, 4) - targets.slice(2, 2, 4);
    return {
        {"place", cross_entropy(predictions.slice(2, 0, 2), targets.slice(2, 0, 2), positive)},
        {"size", (size_error.square() * positive).sum() / predictions.size(0)},
        {"object", cross_entropy(predictions.slice(2, object_field, object_field + 1), positive,
                                 positive * weights.classification + (object == 0))},
        {"class", cross_entropy(predictions.slice(2, object_field + 1), positive, positive * weights.classification)}};
}

}  // namespace nodulekit::yolo2d
