#include "nn/normalization.h"

#include "nn/convolution.h"
#include "nn/fast_cpu.h"

namespace nodulekit::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

kernels::Rows rows_of(const at::Tensor& x, std::int64_t groups) {
    return {groups, x.numel() / x.size(1) / groups, x.size(1)};
}

/// The means of g and of g * x, as [2, groups, channels] in fp64.
at::Tensor column_means(const kernels::Rows& shape, const kernels::GatedGradient& g, const at::Tensor& x) {
    at::Tensor sums = at::empty({2, shape.groups, shape.channels}, at::kDouble);
    kernels::column_sums(shape, g, floats(x), sums.data_ptr<double>());
    return sums.div_(shape.rows);
}

/// A norm's gradients, from the means of g and of g * x.
struct NormGradient {
    NormGradient(const at::Tensor& g, const at::Tensor& g_by_x, const at::Tensor& mean, const at::Tensor& precision,
                 const at::Tensor& scale, kernels::Size rows) {
        const at::Tensor along_x = (g_by_x - g * mean) * precision;
        const at::Tensor per_x = -scale * precision * along_x;
        factors = at::stack({scale, per_x, -scale * g - per_x * mean}).to(at::kFloat);
        weight = (along_x.sum(0) * rows).to(at::kFloat);
        bias = (g.sum(0) * rows).to(at::kFloat);
    }

    /// Of g, of x and of 1 in the input's gradient.
    at::Tensor factors;
    at::Tensor weight;
    at::Tensor bias;
};

/// `mean` and `precision`, the inverse of the deviation, are of `x` itself: the gradient allows for that.
struct Normalize : torch::autograd::Function<Normalize> {
    static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                              const at::Tensor& bias, const std::optional<at::Tensor>& residual, const at::Tensor& mean,
                              const at::Tensor& precision, float slope) {
        const at::Tensor scale = precision * weight;
        at::Tensor y = empty_maps(extent_of(x), x.size(1));
        kernels::rescale(rows_of(x, mean.size(0)), floats(x), floats(scale.to(at::kFloat)),
                         {floats((bias - mean * scale).to(at::kFloat)), floats(residual.value_or(at::Tensor())), slope},
                         floats(y));
        context->save_for_backward({x, y, mean, precision, scale});
        context->saved_data = {{"slope", slope}, {"residual", residual.has_value()}};
        return y;
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients) {
        const variable_list saved = context->get_saved_variables();
        const auto& [x, y, mean, precision, scale] = std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
        const at::Tensor dy = channels_last(gradients[0]);
        const kernels::Rows shape = rows_of(x, mean.size(0));
        const kernels::GatedGradient g{floats(dy), floats(y),
                                       static_cast<float>(context->saved_data["slope"].toDouble())};
        const at::Tensor means = column_means(shape, g, x);
        const NormGradient norm(means[0], means[1], mean, precision, scale, shape.rows);
        const at::Tensor dx = empty_maps(extent_of(x), shape.channels);
        const at::Tensor passed =
            context->saved_data["residual"].toBool() ? empty_maps(extent_of(x), shape.channels) : at::Tensor();
        kernels::combine(shape, g, floats(x), floats(norm.factors), floats(dx), floats(passed));
        return {dx, norm.weight, norm.bias, passed, {}, {}, {}};
    }
};

/// As `Normalize`. Unless `of_x`, the mean and the precision are constants.
struct NormalizeAndPool : torch::autograd::Function<NormalizeAndPool> {
    static kernels::Pooling layer_of(const at::Tensor& factors, std::int64_t padding) {
        return {factors.size(1), padding, floats(factors[0]), floats(factors[1]), floats(factors[2])};
    }

    static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                              const at::Tensor& bias, const at::Tensor& slopes, const at::Tensor& mean,
                              const at::Tensor& precision, bool of_x, int padding) {
        const at::Tensor scale = precision * weight;
        const at::Tensor factors = at::cat({scale, bias - mean * scale, slopes.unsqueeze(0)}).to(at::kFloat);
        const kernels::Pooling layer = layer_of(factors, padding);
        at::Tensor y = empty_maps(layer.output_of(extent_of(x)), layer.channels);
        const at::Tensor winners = at::empty_like(y);
        kernels::pool(layer, extent_of(x), floats(x), floats(y), floats(winners));
        context->save_for_backward({x, winners, mean, precision, scale, factors});
        context->saved_data = {{"of_x", of_x}, {"padding", padding}};
        return y;
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients) {
        const variable_list saved = context->get_saved_variables();
        const auto& [x, winners, mean, precision, scale] = std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
        const kernels::Pooling layer = layer_of(saved[5], context->saved_data["padding"].toInt());
        const at::Tensor dy = channels_last(gradients[0]);
        const at::Tensor by_sample = at::empty({x.size(0), 3, 1, layer.channels});
        kernels::pooled_sums(layer, extent_of(x), floats(dy), floats(winners), floats(by_sample));
        const at::Tensor sums = by_sample.sum(0, false, at::kDouble);
        const kernels::Size rows = rows_of(x, 1).rows;
        const NormGradient norm(sums[0] / rows, sums[1] / rows, mean, precision, scale, rows);
        if (!context->saved_data["of_x"].toBool()) {
            norm.factors.slice(0, 1).zero_();
        }
        const at::Tensor dx = empty_maps(extent_of(x), layer.channels);
        kernels::unpool(layer, extent_of(x), floats(dy), floats(winners), floats(x), floats(norm.factors), floats(dx));
        return {dx, norm.weight, norm.bias, sums[2][0].to(at::kFloat), {}, {}, {}, {}};
    }
};

/// The mean and the precision of `x`, as [groups, channels]. A batch norm's running statistics take them in.
std::pair<at::Tensor, at::Tensor> observe(const at::Tensor& x, torch::nn::BatchNorm3d& norm) {
    const bool by_batch = norm->options.track_running_stats();
    const kernels::Rows shape = rows_of(x, by_batch ? 1 : x.size(0));
    const at::Tensor means = column_means(shape, {floats(x), floats(x), 1}, x);
    const at::Tensor variance = (means[1] - means[0].square()).clamp_min_(0);
    if (by_batch) {
        const double share = norm->options.momentum().value_or(0);
        const double unbiased =
            static_cast<double>(shape.rows) / static_cast<double>(std::max<kernels::Size>(shape.rows - 1, 1));
        norm->running_mean.lerp_(means[0][0].to(at::kFloat), share);
        norm->running_var.lerp_((variance[0] * unbiased).to(at::kFloat), share);
        norm->num_batches_tracked += 1;
    }
    return {means[0], (variance + norm->options.eps()).rsqrt()};
}

/// A batch norm of each sample. LibTorch's own would first move the channels to the front.
at::Tensor instance_norm(const at::Tensor& x, const torch::nn::BatchNorm3d& norm) {
    std::vector<at::Tensor> samples = x.split(1);
    for (at::Tensor& sample : samples) {
        sample = at::batch_norm(sample, norm->weight, norm->bias, {}, {}, true, 0, norm->options.eps(), true);
    }
    return at::cat(samples);
}

}  // namespace

at::Tensor normalize(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& residual, float slope) {
    const bool by_batch = norm->options.track_running_stats();
    if (suits_kernels(x) && (norm->is_training() || !by_batch)) {
        const at::Tensor maps = channels_last(x);
        const auto [mean, precision] = observe(maps, norm);
        return Normalize::apply(maps, norm->weight, norm->bias,
                                residual.defined() ? std::optional(channels_last(residual)) : std::nullopt, mean,
                                precision, slope);
    }
    return activate(by_batch ? norm(x) : instance_norm(x, norm), residual, slope);
}

at::Tensor normalize_groups(at::Tensor x, const torch::nn::BatchNorm3d& norm, int groups, float slope) {
    const double eps = norm->options.eps();
    if (!suits_kernels(x)) {
        return activate(at::group_norm(x, groups, norm->weight.to(x.dtype()), norm->bias.to(x.dtype()), eps), {},
                        slope);
    }
    x = channels_last(x);
    const kernels::Rows shape = rows_of(x, x.size(0));
    const at::Tensor means = column_means(shape, {floats(x), floats(x), 1}, x)
                                 .unflatten(2, {groups, -1})
                                 .mean(3)
                                 .repeat_interleave(shape.channels / groups, 2);
    const at::Tensor scale = ((means[1] - means[0].square()).clamp_min_(0) + eps).rsqrt() * norm->weight;
    kernels::rescale(shape, floats(x), floats(scale.to(at::kFloat)),
                     {floats((norm->bias - means[0] * scale).to(at::kFloat)), nullptr, slope}, floats(x));
    return x;
}

at::Tensor normalize_and_pool(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& bias,
                              const at::Tensor& slopes, int padding) {
    if (!suits_kernels(x)) {
        const at::Tensor activated = at::prelu(norm ? norm(x) : x + bias.view({-1, 1, 1, 1}), slopes);
        return at::max_pool2d(activated.squeeze(2), 3, 2, padding).unsqueeze(2);
    }
    const at::Tensor maps = channels_last(x);
    if (!norm) {
        const at::Tensor ones = at::ones({1, x.size(1)});
        return NormalizeAndPool::apply(maps, ones, bias, slopes, at::zeros_like(ones), ones, false, padding);
    }
    const auto [mean, precision] = norm->is_training()
                                       ? observe(maps, norm)
                                       : std::pair(norm->running_mean.unsqueeze(0),
                                                   (norm->running_var + norm->options.eps()).rsqrt().unsqueeze(0));
    return NormalizeAndPool::apply(maps, norm->weight, norm->bias, slopes, mean, precision, norm->is_training(),
                                   padding);
}

}  // namespace nodulekit::nn
