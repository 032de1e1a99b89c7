#pragma once

#include "nn/bridge.h"
#include "support/support.h"

namespace nodulekit::test {

/// The greatest difference, over the reference's greatest magnitude.
inline double relative_error(const at::Tensor& value, const at::Tensor& reference) {
    EXPECT_EQ(value.sizes(), reference.sizes());
    return ((value - reference).abs().max() / reference.abs().max()).item<double>();
}

/// Standard normal values that take a gradient.
inline at::Tensor variable(at::IntArrayRef shape) { return at::randn(shape).requires_grad_(); }

/// The same values in fp64, with a gradient of their own.
inline at::Tensor exact_copy(const at::Tensor& tensor) { return tensor.detach().to(at::kDouble).requires_grad_(); }

inline std::vector<double> values_of(const at::Tensor& tensor) {
    const at::Tensor flat = tensor.detach().to(at::kDouble).contiguous();
    return {flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel()};
}

}  // namespace nodulekit::test
