#include "nn/blocks.h"

#include <torch/nn/init.h>

namespace nodulekit::nn {

ConvBlockImpl::ConvBlockImpl(int in, int out, int kernel, int stride)
    : stride_(stride),
      weight_(register_parameter("weight", torch::empty({out, in, kernel, kernel, kernel}, at::TensorOptions(),
                                                        at::MemoryFormat::ChannelsLast3d))),
      norm_(register_module("norm", torch::nn::BatchNorm3d(out))) {
    torch::nn::init::kaiming_uniform_(weight_);
}

at::Tensor ConvBlockImpl::convolve(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) const {
    return at::conv3d(x, weight, bias, stride_, weight.size(2) / 2);
}

at::Tensor ConvBlockImpl::forward(const at::Tensor& x) {
    if (frozen_weight_.defined()) {
        return convolve(x, frozen_weight_, frozen_bias_).relu_();
    }
    return norm_(convolve(x, weight_.to(x.scalar_type()), {})).relu_();
}

void ConvBlockImpl::freeze(at::ScalarType precision) {
    const torch::NoGradGuard no_grad;
    const at::Tensor scale = norm_->weight * (norm_->running_var + norm_->options.eps()).rsqrt();
    frozen_weight_ =
        (weight_ * scale.view({-1, 1, 1, 1, 1})).to(precision).contiguous(at::MemoryFormat::ChannelsLast3d);
    frozen_bias_ = (norm_->bias - norm_->running_mean * scale).to(precision);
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

at::Tensor focal_loss(const at::Tensor& logits, const at::Tensor& labels) {
    return at::binary_cross_entropy_with_logits(logits, labels, {}, {}, at::Reduction::None) *
           (logits.sigmoid() - labels).square();
}

}  // namespace nodulekit::nn
