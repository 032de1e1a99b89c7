#include "nn/blocks.h"

#include <format>

#include "nn/bridge.h"
#include "nn/normalization.h"

namespace nodulekit::nn {
namespace {

torch::nn::BatchNorm3d norm_of(const ConvSpec& spec) {
    torch::nn::BatchNorm3d norm(torch::nn::BatchNorm3dOptions(spec.out).track_running_stats(spec.norm == Norm::batch));
    norm->weight.detach().fill_(spec.gain);
    return norm;
}

/// A batch norm's running statistics and weights, as a scale and a shift.
std::pair<at::Tensor, at::Tensor> folded(const torch::nn::BatchNorm3d& norm) {
    const at::Tensor scale = norm->weight * (norm->running_var + norm->options.eps()).rsqrt();
    return {scale, norm->bias - norm->running_mean * scale};
}

}  // namespace

ConvBlockImpl::ConvBlockImpl(const ConvSpec& spec)
    : spec_(spec),
      weight_(register_parameter(
          "weight", torch::empty({spec.out, spec.in, spec.planar ? 1 : spec.kernel, spec.kernel, spec.kernel},
                                 at::TensorOptions(), at::MemoryFormat::ChannelsLast3d))) {
    torch::nn::init::kaiming_uniform_(weight_, spec.slope);
    if (spec.norm == Norm::none || spec.norm == Norm::eight_groups) {
        bias_ = register_parameter("bias", torch::zeros({spec.out}));
    }
    if (spec.norm != Norm::none) {
        norm_ = register_module("norm", norm_of(spec));
    }
}

at::Tensor ConvBlockImpl::forward(const at::Tensor& x, const at::Tensor& residual) {
    if (spec_.norm == Norm::eight_groups) {
        TORCH_CHECK(frozen_ && !residual.defined());
        return normalize_groups((*frozen_)(x, {}, 1), norm_, 8, spec_.slope);
    }
    if (frozen_) {
        return spec_.norm == Norm::instance ? normalize((*frozen_)(x, {}, 1), norm_, residual, spec_.slope)
                                            : (*frozen_)(x, residual, spec_.slope);
    }
    const at::Tensor y = convolve(x, weight_, bias_, spec_.sliding);
    return norm_ ? normalize(y, norm_, residual, spec_.slope) : activate(y, residual, spec_.slope);
}

void ConvBlockImpl::freeze(at::ScalarType precision) {
    const torch::NoGradGuard no_grad;
    if (spec_.norm == Norm::batch) {
        const auto [scale, shift] = folded(norm_);
        frozen_.emplace(weight_.detach().mul_(scale.view({-1, 1, 1, 1, 1})), shift, spec_.sliding, precision);
    } else {
        frozen_.emplace(weight_.detach(), bias_, spec_.sliding, precision);
    }
    weight_.set_data(at::empty({0}, weight_.options()));
}

ConvStackImpl::ConvStackImpl(int in, int out, int depth, int stride) {
    for (int i = 0; i < depth; ++i) {
        blocks_.emplace_back(
            register_module(std::to_string(i), i == 0 ? ConvBlock(in, out, 3, stride) : ConvBlock(out, out)));
    }
}

at::Tensor ConvStackImpl::forward(at::Tensor x) {
    for (ConvBlock& block : blocks_) {
        x = block(x);
    }
    return x;
}

ResidualStackImpl::ResidualStackImpl(int in, int out, int depth) {
    for (int i = 0; i < depth; ++i) {
        const ConvBlock first = register_module(std::format("{}a", i), ConvBlock(i == 0 ? in : out, out));
        blocks_.emplace_back(first, register_module(std::format("{}b", i),
                                                    ConvBlock(ConvSpec{.in = out, .out = out, .gain = residual_gain})));
    }
    if (in != out) {
        projection_ = register_module("projection", ConvBlock(ConvSpec{.in = in, .out = out, .kernel = 1, .slope = 1}));
    }
}

at::Tensor ResidualStackImpl::forward(at::Tensor x) {
    at::Tensor shortcut = projection_ ? projection_(x) : x;
    for (auto& [first, second] : blocks_) {
        x = shortcut = second(first(x), shortcut);
    }
    return x;
}

UpBlockImpl::UpBlockImpl(const ConvSpec& spec)
    : slope_(spec.slope),
      weight_(register_parameter("weight", torch::randn({2, 2, 2, spec.out, spec.in}) * std::sqrt(2.0 / spec.in))),
      norm_(register_module("norm", norm_of(spec))) {}

at::Tensor UpBlockImpl::forward(const at::Tensor& x, const at::Tensor& skip) {
    return frozen_ ? (*frozen_)(x, skip, slope_) : join(normalize(upsample(x, weight_, {}), norm_, {}, slope_), skip);
}

void UpBlockImpl::freeze(at::ScalarType precision) {
    if (norm_->options.track_running_stats()) {
        const torch::NoGradGuard no_grad;
        const auto [scale, shift] = folded(norm_);
        frozen_.emplace(weight_ * scale.view({-1, 1}), shift, precision);
    }
}

void load_frozen(torch::nn::Module& network, const StoredTensors& weights, const Device& device) {
    copy_from_stored(weights, state_of(network));
    network.to(device.where);
    network.eval();
    for (const auto& module : network.modules(false)) {
        if (auto* block = module->as<ConvBlock>()) {
            block->freeze(device.precision);
        } else if (auto* up = module->as<UpBlock>()) {
            up->freeze(device.precision);
        }
    }
}

double read_width(Config& config) { return config.number("network.width", 1, {0.01, 4}); }

int scaled(int channels, double width) { return 8 * std::max(1, static_cast<int>(std::lround(channels * width / 8))); }

at::Tensor by_cell(const at::Tensor& features) { return features.permute({0, 2, 3, 4, 1}).to(at::kFloat); }

at::Tensor add_upsampled(const at::Tensor& fine, const at::Tensor& coarse) {
    // Broadcasting saves writing an upsampled copy.
    const at::Tensor detail = fine.permute({0, 2, 3, 4, 1});
    const at::Tensor context = coarse.permute({0, 2, 3, 4, 1});
    const at::IntArrayRef n = context.sizes();
    const at::Tensor sum = detail.reshape({n[0], n[1], 2, n[2], 2, n[3], 2, n[4]}) +
                           context.reshape({n[0], n[1], 1, n[2], 1, n[3], 1, n[4]});
    return sum.reshape(detail.sizes()).permute({0, 4, 1, 2, 3});
}

at::Tensor halve(const at::Tensor& maps) {
    if (maps.requires_grad()) {
        return at::max_pool3d(maps, 2);
    }
    // LibTorch's pooling also works out where each maximum was, which takes most of its time.
    at::Tensor pooled = maps.permute({0, 2, 3, 4, 1});
    for (const int axis : {1, 2, 3}) {
        pooled = at::maximum(pooled.slice(axis, 0, {}, 2), pooled.slice(axis, 1, {}, 2));
    }
    return pooled.permute({0, 4, 1, 2, 3});
}

at::Tensor every_other(const at::Tensor& maps) { return maps.slice(2, 0, {}, 2).slice(3, 0, {}, 2).slice(4, 0, {}, 2); }

}  // namespace nodulekit::nn
