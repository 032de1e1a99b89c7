#include "retinanet/network.h"

#include "nodulekit/base/error.h"

namespace nodulekit::retinanet {
namespace {

constexpr int pyramid_width = 256;
constexpr int tower_depth = 4;

std::string module_name(std::string monai_name) {
    std::ranges::replace(monai_name, '.', '_');
    return monai_name;
}

/// The fast layers need whole registers of channels, so the towers' last layers gain some of zeros.
int padded(int channels) { return (channels + 7) / 8 * 8; }

std::vector<std::string> norm_parts(nn::Norm norm) {
    if (norm == nn::Norm::batch) {
        return {"weight", "bias", "running_mean", "running_var"};
    }
    return norm == nn::Norm::none ? std::vector<std::string>{} : std::vector<std::string>{"weight", "bias"};
}

/// 3 x 3 x 3 max pooling of stride 2, an axis at a time, after a ReLU. LibTorch's also works out where each maximum
/// was.
at::Tensor pool_stem(at::Tensor maps) {
    for (const int axis : {2, 3, 4}) {
        const at::Tensor pooled = at::maximum(maps.slice(axis, 0, {}, 2), maps.slice(axis, 1, {}, 2));
        pooled.slice(axis, 1).clamp_min_(maps.slice(axis, 1, -1, 2));
        maps = pooled;
    }
    return maps;
}

at::Tensor run_tower(std::vector<nn::ConvBlock>& tower, at::Tensor maps, int outputs) {
    for (nn::ConvBlock& block : tower) {
        maps = block(maps);
    }
    return nn::by_cell(maps)[0].slice(-1, 0, outputs);
}

}  // namespace

Network::Network()
    : stem_(add({"feature_extractor.body.conv1", "feature_extractor.body.bn1", {1, 64, 7, {2, 1, {}, 1}}, false})),
      stages_{add_stage(1, 64, 64, 3), add_stage(2, 256, 128, 4)},
      scorer_(add_tower("classification_head", "cls_logits", anchor_count)),
      regressor_(add_tower("regression_head", "bbox_reg", 6 * anchor_count)) {
    for (const int level : {0, 1}) {
        nn::ConvSpec spec = nn::plain_pointwise(256 << level, pyramid_width);
        laterals_.push_back(add({std::format("feature_extractor.fpn.inner_blocks.{}", level), "", spec, true}));
        spec.in = pyramid_width;
        spec.kernel = 3;
        smoothers_.push_back(add({std::format("feature_extractor.fpn.layer_blocks.{}", level), "", spec, true}));
    }
}

nn::ConvBlock Network::add(const Source& source) {
    nn::ConvSpec spec = sources_.emplace_back(source).spec;
    spec.out = padded(spec.out);
    return register_module(module_name(source.convolution), nn::ConvBlock(spec));
}

std::vector<Network::Bottleneck> Network::add_stage(int number, int in, int width, int depth) {
    std::vector<Bottleneck> blocks;
    for (int i = 0; i < depth; ++i, in = 4 * width) {
        const std::string name = std::format("feature_extractor.body.layer{}.{}.", number, i);
        const nn::Sliding sliding{i == 0 ? number : 1};
        const nn::ConvSpec shortcut{.in = in, .out = 4 * width, .kernel = 1, .sliding = sliding, .slope = 1};
        blocks.push_back({add({name + "conv1", name + "bn1", {in, width, 1}, false}),
                          add({name + "conv2", name + "bn2", {width, width, 3, sliding}, false}),
                          add({name + "conv3", name + "bn3", {width, 4 * width, 1}, false}),
                          i == 0 ? add({name + "downsample.0", name + "downsample.1", shortcut, true}) : nullptr});
    }
    return blocks;
}

std::vector<nn::ConvBlock> Network::add_tower(const std::string& name, const std::string& last, int outputs) {
    std::vector<nn::ConvBlock> tower;
    tower.reserve(tower_depth + 1);
    for (int i = 0; i < tower_depth; ++i) {
        tower.push_back(add({std::format("{}.conv.{}", name, 3 * i),
                             std::format("{}.conv.{}", name, 3 * i + 1),
                             {.in = pyramid_width, .out = pyramid_width, .norm = nn::Norm::eight_groups},
                             true}));
    }
    tower.push_back(
        add({name + "." + last, "", {.in = pyramid_width, .out = outputs, .norm = nn::Norm::none, .slope = 1}, true}));
    return tower;
}

std::map<std::string, std::vector<std::int64_t>> Network::monai_shapes() const {
    std::map<std::string, std::vector<std::int64_t>> shapes;
    for (const auto& [convolution, norm, spec, has_bias] : sources_) {
        shapes[convolution + ".weight"] = {spec.out, spec.in, spec.kernel, spec.kernel, spec.kernel};
        if (has_bias) {
            shapes[convolution + ".bias"] = {spec.out};
        }
        for (const std::string& part : norm_parts(spec.norm)) {
            shapes[std::format("{}.{}", norm, part)] = {spec.out};
        }
    }
    return shapes;
}

void Network::take_weights(const nn::NamedTensors& monai, const nn::Device& device) {
    const std::map<std::string, std::vector<std::int64_t>> shapes = monai_shapes();
    for (const auto& [name, shape] : shapes) {
        if (!monai.contains(name) || !monai.at(name).sizes().equals(shape)) {
            throw Error(
                "these are not the weights of MONAI's lung nodule RetinaNet: they have no tensor {} of shape {}", name,
                c10::str(at::IntArrayRef(shape)));
        }
    }
    for (const auto& entry : monai) {
        if (!shapes.contains(entry.first)) {
            throw Error("tensor {} does not belong to MONAI's lung nodule RetinaNet", entry.first);
        }
    }
    nn::NamedTensors own = nn::state_of(*this);
    for (const auto& [convolution, norm, spec, has_bias] : sources_) {
        const std::string name = module_name(convolution);
        // MONAI's axes run x, y, z.
        own.at(name + ".weight").zero_().slice(0, 0, spec.out).copy_(monai.at(convolution + ".weight").transpose(2, 4));
        for (const std::string& part : norm_parts(spec.norm)) {
            own.at(std::format("{}.norm.{}", name, part)).copy_(monai.at(std::format("{}.{}", norm, part)));
        }
        if (has_bias && spec.norm == nn::Norm::batch) {
            own.at(name + ".norm.running_mean").sub_(monai.at(convolution + ".bias"));
        } else if (has_bias) {
            own.at(name + ".bias").slice(0, 0, spec.out).copy_(monai.at(convolution + ".bias"));
        }
    }
    nn::load_frozen(*this, nn::to_stored(own), device);
}

std::vector<at::Tensor> Network::forward(const at::Tensor& volume) {
    std::vector<at::Tensor> levels;
    at::Tensor maps = pool_stem(stem_(volume));
    for (std::vector<Bottleneck>& stage : stages_) {
        for (Bottleneck& block : stage) {
            maps = block.widen(block.filter(block.narrow(maps)), block.shortcut ? block.shortcut(maps) : maps);
        }
        levels.push_back(laterals_[levels.size()](maps));
    }
    levels[0] = nn::add_upsampled(levels[0], levels[1]);
    levels[0] = smoothers_[0](levels[0]);
    levels[1] = smoothers_[1](levels[1]);
    levels.push_back(nn::every_other(levels[1]));
    for (at::Tensor& level : levels) {
        level = at::cat({run_tower(scorer_, level, anchor_count), run_tower(regressor_, level, 6 * anchor_count)}, -1)
                    .cpu();
    }
    return levels;
}

}  // namespace nodulekit::retinanet
