#pragma once

#include "nn/torch.h"

/// Convolutions of [N, C, D, H, W] maps, padded with zeros. Slices are maps of depth 1, and their
/// kernels have depth 1 too. Each call takes the fastest route that gives the same answer.
namespace nodulekit::nn {

struct Sliding {
    int stride = 1;
    int dilation = 1;
    /// By default what keeps the size.
    std::optional<int> padding = std::nullopt;
    /// By default `stride`.
    std::optional<int> depth_stride = std::nullopt;
};

/// In the precision of `x`. `bias` may be undefined.
at::Tensor convolve(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias, const Sliding& sliding);

/// Adds `residual`, if it is defined, and applies a leaky ReLU, in place. A slope of 1 is no activation.
at::Tensor activate(at::Tensor x, const at::Tensor& residual, float slope);

/// `convolve` and `activate` for inference, with the weights made ready once.
class FrozenConvolution {
public:
    FrozenConvolution(const at::Tensor& weight, const at::Tensor& bias, const Sliding& sliding,
                      at::ScalarType precision);

    at::Tensor operator()(const at::Tensor& x, const at::Tensor& residual, float slope) const;

private:
    at::Tensor weight_;
    at::Tensor bias_;
    Sliding sliding_;
    at::Tensor transformed_;
    at::Tensor packed_;
};

/// A convolution that keeps the size, and a ReLU, whose weights are fixed but whose input takes a gradient.
class FixedConvolution {
public:
    FixedConvolution(const at::Tensor& weight, const at::Tensor& bias);

    at::Tensor operator()(const at::Tensor& x) const;

private:
    struct Step;

    FrozenConvolution forwards_;
    FrozenConvolution backwards_;
};

/// A 2 x 2 x 2 transposed convolution of stride 2, whose `weight` is [2, 2, 2, out, in]. `bias` may be undefined.
at::Tensor upsample(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias);

/// The channels of both.
at::Tensor join(const at::Tensor& first, const at::Tensor& second);

/// `upsample`, `activate` and `join` for inference.
class FrozenUpsampling {
public:
    FrozenUpsampling(const at::Tensor& weight, const at::Tensor& bias, at::ScalarType precision);

    at::Tensor operator()(const at::Tensor& x, const at::Tensor& skip, float slope) const;

private:
    at::Tensor weight_;
    at::Tensor bias_;
    at::Tensor packed_;
};

}  // namespace nodulekit::nn
