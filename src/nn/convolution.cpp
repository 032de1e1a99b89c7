#include "nn/convolution.h"

#include "nn/fast_cpu.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

kernels::Filter filter_of(const at::Tensor& weight) { return {weight.size(1), weight.size(0), weight.size(2) == 1}; }

std::int64_t padding_of(const at::Tensor& weight, const Sliding& sliding) {
    return sliding.padding.value_or(weight.size(4) / 2 * sliding.dilation);
}

bool keeps_size(const at::Tensor& weight, const Sliding& sliding) {
    return sliding.stride == 1 && sliding.depth_stride.value_or(1) == 1 &&
           2 * padding_of(weight, sliding) == (weight.size(4) - 1) * sliding.dilation;
}

bool suits_winograd(const at::Tensor& weight, const Sliding& sliding) {
    return suits_kernels(weight) && weight.size(0) % kernels::lane_count == 0 && weight.size(4) == 3 &&
           keeps_size(weight, sliding) && sliding.dilation == 1;
}

bool suits_sweep(const at::Tensor& weight, const Sliding& sliding) {
    return suits_kernels(weight, 0) && sliding.dilation == 1;
}

kernels::Sweep sweep_of(const at::Tensor& weight, const Sliding& sliding) {
    return {weight.size(1),
            weight.size(0),
            weight.size(4),
            weight.size(2) == 1,
            sliding.stride,
            sliding.depth_stride.value_or(sliding.stride),
            padding_of(weight, sliding)};
}

/// [out, taps * in]
at::Tensor as_matrix(const at::Tensor& weight) { return weight.permute({0, 2, 3, 4, 1}).flatten(1); }

at::Tensor transformed(const at::Tensor& weight, decltype(kernels::transform_weights)& transform) {
    at::Tensor result = at::empty({filter_of(weight).transformed_size()});
    transform(filter_of(weight), floats(channels_last(weight)), floats(result));
    return result;
}

at::Tensor winograd(const kernels::Filter& filter, const at::Tensor& x, const at::Tensor& weights,
                    const kernels::Finish& steps) {
    at::Tensor y = empty_maps(extent_of(x), filter.out);
    kernels::convolve(filter, extent_of(x), floats(channels_last(x)), floats(weights), steps, floats(y));
    return y;
}

/// From [outputs, inputs].
at::Tensor packed(const at::Tensor& matrix) {
    at::Tensor result = at::empty({matrix.numel()});
    const bool transposed = matrix.t().is_contiguous();
    kernels::pack_weights(matrix.size(0), matrix.size(1), floats(transposed ? matrix : matrix.contiguous()), transposed,
                          floats(result));
    return result;
}

at::Tensor swept(const kernels::Sweep& sweep, const at::Tensor& x, const at::Tensor& weights,
                 const kernels::Finish& steps) {
    at::Tensor y = empty_maps(sweep.output_of(extent_of(x)), sweep.out);
    kernels::convolve(sweep, extent_of(x), floats(channels_last(x)), floats(weights), steps, floats(y));
    return y;
}

bool is_pointwise(const kernels::Sweep& sweep) {
    return sweep.kernel == 1 && sweep.stride == 1 && sweep.depth_stride == 1;
}

struct Direct : torch::autograd::Function<Direct> {
    static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                              const kernels::Sweep& sweep) {
        context->save_for_backward({x, weight});
        context->saved_data["sliding"] = std::vector<std::int64_t>{sweep.stride, sweep.padding, sweep.depth_stride};
        return swept(sweep, x, packed(as_matrix(weight)), {});
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients) {
        const variable_list saved = context->get_saved_variables();
        const at::Tensor x = channels_last(saved[0]);
        const at::Tensor& weight = saved[1];
        const at::Tensor dy = channels_last(gradients[0]);
        const std::vector<std::int64_t> sliding = context->saved_data["sliding"].toIntVector();
        const kernels::Sweep sweep = sweep_of(
            weight, {static_cast<int>(sliding[0]), 1, static_cast<int>(sliding[1]), static_cast<int>(sliding[2])});
        variable_list result(3);
        if (context->needs_input_grad(0) && is_pointwise(sweep)) {
            result[0] = swept({sweep.out, sweep.in, 1, true, 1, 1, 0}, dy, packed(as_matrix(weight).t()), {});
        } else if (context->needs_input_grad(0)) {
            result[0] = empty_maps(extent_of(x), sweep.in);
            kernels::input_gradient(sweep, extent_of(x), floats(dy), floats(packed(as_matrix(weight).t())),
                                    floats(result[0]));
        }
        if (context->needs_input_grad(1)) {
            result[1] = empty_maps(extent_of(weight), sweep.in);
            kernels::weight_gradient(sweep, extent_of(x), floats(x), floats(dy), floats(result[1]));
        }
        return result;
    }
};

/// An input's gradient is shared out by sample, so oneDNN does better where there are too few. On very few cells,
/// packing the weights costs more than it saves.
bool repays_sweeping(const at::Tensor& x, const kernels::Sweep& sweep) {
    const kernels::Extent outputs = sweep.output_of(extent_of(x));
    return outputs.samples * outputs.depth * outputs.height * outputs.width >= 48 &&
           (!x.requires_grad() ||
            (sweep.in % kernels::lane_count == 0 && (is_pointwise(sweep) || x.size(0) >= thread_count())));
}

struct Winograd : torch::autograd::Function<Winograd> {
    static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight) {
        context->save_for_backward({x, weight});
        return winograd(filter_of(weight), x, transformed(weight, kernels::transform_weights), {});
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients) {
        const variable_list saved = context->get_saved_variables();
        const at::Tensor& x = saved[0];
        const at::Tensor& weight = saved[1];
        const at::Tensor dy = channels_last(gradients[0]);
        const kernels::Filter filter = filter_of(weight);
        variable_list result(2);
        if (context->needs_input_grad(0)) {
            result[0] = winograd({filter.out, filter.in, filter.planar}, dy,
                                 transformed(weight, kernels::transform_weights_backwards), {});
        }
        if (context->needs_input_grad(1)) {
            result[1] = empty_maps(extent_of(weight), filter.in);
            kernels::weight_gradient(filter, extent_of(x), floats(channels_last(x)), floats(dy), floats(result[1]));
        }
        return result;
    }
};

/// Training transforms the weights anew at every step, which only enough tiles pay for.
bool repays_transforming(const at::Tensor& x, const kernels::Filter& filter) {
    const kernels::Size tiles = kernels::tile_count(extent_of(x), filter.planar);
    const kernels::Size cells = x.numel() / filter.in;
    return cells >= (filter.planar ? std::min(filter.in, filter.out) * 2 : 200) &&
           cells >= tiles * (filter.planar ? 8 : 16);
}

/// Gathers each output cell's neighbours, and multiplies them by the weights as they lie.
at::Tensor gathered_convolution(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                                const Sliding& sliding) {
    const at::Tensor cells = x.permute({0, 2, 3, 4, 1}).reshape({-1, x.size(1)});
    const std::int64_t reach = weight.size(4) / 2 * sliding.dilation;
    const std::int64_t deep = weight.size(2) / 2 * sliding.dilation;
    // Padding points at one further cell, of zeros.
    at::Tensor taps = at::constant_pad_nd(at::arange(cells.size(0)).view_as(x.select(1, 0)),
                                          {reach, reach, reach, reach, deep, deep}, cells.size(0));
    for (const int axis : {1, 2, 3}) {
        taps = taps.unfold(axis, 2 * (axis == 1 ? deep : reach) + 1, sliding.stride).slice(-1, 0, {}, sliding.dilation);
    }
    const at::Tensor gathered = at::constant_pad_nd(cells, {0, 0, 0, 1}).index_select(0, taps.flatten());
    return at::linear(gathered.view({taps.size(0), taps.size(1), taps.size(2), taps.size(3), -1}), as_matrix(weight),
                      bias)
        .permute({0, 4, 1, 2, 3});
}

at::Tensor library_convolution(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                               const Sliding& sliding) {
    const std::int64_t reach = padding_of(weight, sliding);
    // Where the outer taps can reach nothing but padding, the middle one is the whole kernel.
    if (keeps_size(weight, sliding) && (reach == 0 || reach >= std::max({x.size(2), x.size(3), x.size(4)}))) {
        const at::Tensor middle =
            reach == 0 ? weight.flatten(1) : weight.flatten(2).select(2, weight[0][0].numel() / 2);
        return at::linear(x.permute({0, 2, 3, 4, 1}), middle.contiguous(), bias).permute({0, 4, 1, 2, 3});
    }
    // On few cells, oneDNN spends longer on rearranging the weights than on using them.
    if (x.is_cpu() && !sliding.padding && !sliding.depth_stride &&
        x.numel() / x.size(1) <= 2 * weight.size(0) * sliding.stride * sliding.stride) {
        return gathered_convolution(x, weight, bias, sliding);
    }
    if (weight.size(2) == 1 && x.size(2) == 1) {
        return at::conv2d(x.squeeze(2), weight.squeeze(2), bias, sliding.stride, reach, sliding.dilation).unsqueeze(2);
    }
    return at::conv3d(x, weight, bias, {sliding.depth_stride.value_or(sliding.stride), sliding.stride, sliding.stride},
                      reach, sliding.dilation);
}

at::Tensor in_precision(const at::Tensor& tensor, at::ScalarType precision) {
    return tensor.defined() ? tensor.to(precision) : tensor;
}

}  // namespace

at::Tensor convolve(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias, const Sliding& sliding) {
    const auto with_bias = [&](const at::Tensor& y) { return bias.defined() ? y + bias.view({-1, 1, 1, 1}) : y; };
    if (suits_kernels(x) && suits_winograd(weight, sliding) && repays_transforming(x, filter_of(weight))) {
        return with_bias(Winograd::apply(x, weight));
    }
    if (x.scalar_type() == at::kFloat && suits_sweep(weight, sliding) &&
        repays_sweeping(x, sweep_of(weight, sliding))) {
        return with_bias(Direct::apply(x, weight, sweep_of(weight, sliding)));
    }
    return library_convolution(x, weight.to(x.scalar_type()), in_precision(bias, x.scalar_type()), sliding);
}

at::Tensor activate(at::Tensor x, const at::Tensor& residual, float slope) {
    if (residual.defined()) {
        x.add_(residual);
    }
    if (slope == 1) {
        return x;
    }
    return slope == 0 ? x.relu_() : at::leaky_relu_(x, slope);
}

FrozenConvolution::FrozenConvolution(const at::Tensor& weight, const at::Tensor& bias, const Sliding& sliding,
                                     at::ScalarType precision)
    : weight_(channels_last(weight.to(precision))), bias_(in_precision(bias, precision)), sliding_(sliding) {
    if (suits_winograd(weight_, sliding)) {
        transformed_ = transformed(weight_, kernels::transform_weights);
    } else if (suits_sweep(weight_, sliding)) {
        packed_ = packed(as_matrix(weight_));
    }
    if (transformed_.defined() || packed_.defined()) {
        weight_ = at::empty(weight_.sizes(), at::kMeta);  // Only its shape is still needed.
    }
}

at::Tensor FrozenConvolution::operator()(const at::Tensor& x, const at::Tensor& residual, float slope) const {
    if (transformed_.defined()) {
        return winograd(filter_of(weight_), x, transformed_, {floats(bias_), floats(channels_last(residual)), slope});
    }
    if (packed_.defined()) {
        return swept(sweep_of(weight_, sliding_), x, packed_, {floats(bias_), floats(channels_last(residual)), slope});
    }
    return activate(library_convolution(x, weight_, bias_, sliding_), residual, slope);
}

struct FixedConvolution::Step : torch::autograd::Function<Step> {
    struct Layer : torch::CustomClassHolder {
        explicit Layer(FrozenConvolution convolution) : backwards(std::move(convolution)) {}

        FrozenConvolution backwards;
    };

    static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const FixedConvolution* layer) {
        const at::Tensor y = layer->forwards_(x, {}, 0);
        context->save_for_backward({y});
        context->saved_data["layer"] = c10::IValue::make_capsule(c10::make_intrusive<Layer>(layer->backwards_));
        return y;
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients) {
        const auto layer = c10::static_intrusive_pointer_cast<Layer>(context->saved_data["layer"].toCapsule());
        return {layer->backwards(at::threshold_backward(gradients[0], context->get_saved_variables()[0], 0), {}, 1),
                {}};
    }
};

FixedConvolution::FixedConvolution(const at::Tensor& weight, const at::Tensor& bias)
    : forwards_(weight, bias, {}, weight.scalar_type()),
      backwards_(weight.transpose(0, 1).flip({2, 3, 4}), {}, {}, weight.scalar_type()) {}

at::Tensor FixedConvolution::operator()(const at::Tensor& x) const { return Step::apply(x, this); }

at::Tensor upsample(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
    // The eight cells that one cell becomes overlap no others, so this is one matrix product.
    const at::IntArrayRef n = x.sizes();
    return convolve(x, weight.reshape({-1, n[1], 1, 1, 1}), bias.defined() ? bias.repeat(8) : bias, {})
        .permute({0, 2, 3, 4, 1})
        .view({n[0], n[2], n[3], n[4], 2, 2, -1})
        .permute({0, 1, 4, 2, 5, 3, 6})
        .reshape({n[0], 2 * n[2], 2 * n[3], 2 * n[4], -1})
        .permute({0, 4, 1, 2, 3});
}

at::Tensor join(const at::Tensor& first, const at::Tensor& second) {
    return at::cat({first.permute({0, 2, 3, 4, 1}), second.permute({0, 2, 3, 4, 1})}, 4).permute({0, 4, 1, 2, 3});
}

FrozenUpsampling::FrozenUpsampling(const at::Tensor& weight, const at::Tensor& bias, at::ScalarType precision)
    : weight_(weight.to(precision)),
      bias_(bias.to(precision)),
      packed_(suits_kernels(weight_, 3) ? packed(weight_.flatten(0, 3)) : at::Tensor()) {}

at::Tensor FrozenUpsampling::operator()(const at::Tensor& x, const at::Tensor& skip, float slope) const {
    if (!packed_.defined()) {
        return join(activate(upsample(x, weight_, bias_), {}, slope), skip);
    }
    TORCH_CHECK(skip.numel() / skip.size(1) == 8 * x.numel() / x.size(1));
    const kernels::Upsampling layer{weight_.size(4), weight_.size(3), skip.size(1)};
    at::Tensor y = empty_maps(extent_of(skip), layer.out + layer.skipped);
    kernels::upsample(layer, extent_of(x), floats(channels_last(x)), floats(packed_), {floats(bias_), nullptr, slope},
                      floats(channels_last(skip)), floats(y));
    return y;
}

}  // namespace nodulekit::nn
