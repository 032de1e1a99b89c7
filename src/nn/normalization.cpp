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
        const at::Tensor along_x = (means[1] - means[0] * mean) * precision;
        const at::Tensor per_x = -scale * precision * along_x;
        const at::Tensor factors = at::stack({scale, per_x, -scale * means[0] - per_x * mean}).to(at::kFloat);
        const at::Tensor dx = empty_maps(extent_of(x), shape.channels);
        const at::Tensor passed =
            context->saved_data["residual"].toBool() ? empty_maps(extent_of(x), shape.channels) : at::Tensor();
        kernels::combine(shape, g, floats(x), floats(factors), floats(dx), floats(passed));
        const auto total = [&](const at::Tensor& per_row) { return (per_row.sum(0) * shape.rows).to(at::kFloat); };
        return {dx, total(along_x), total(means[0]), passed, {}, {}, {}};
    }
};

at::Tensor fused(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& residual, float slope) {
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
    return Normalize::apply(x, norm->weight, norm->bias, residual.defined() ? std::optional(residual) : std::nullopt,
                            means[0], (variance + norm->options.eps()).rsqrt(), slope);
}

/// LibTorch's own would first move the channels to the front.
at::Tensor instance_norm(const at::Tensor& x, const torch::nn::BatchNorm3d& norm) {
    const auto [variance, mean] = at::var_mean(x.to(at::kFloat), {2, 3, 4}, false, true);
    const at::Tensor scale = (variance + norm->options.eps()).rsqrt() * norm->weight.view({-1, 1, 1, 1});
    return at::addcmul(norm->bias.view({-1, 1, 1, 1}) - mean * scale, x, scale).to(x.scalar_type());
}

}  // namespace

at::Tensor normalize(const at::Tensor& x, torch::nn::BatchNorm3d& norm, const at::Tensor& residual, float slope) {
    const bool by_batch = norm->options.track_running_stats();
    if (suits_kernels(x) && (norm->is_training() || !by_batch)) {
        return fused(channels_last(x), norm, channels_last(residual), slope);
    }
    return activate(by_batch ? norm(x) : instance_norm(x, norm), residual, slope);
}

}  // namespace nodulekit::nn
