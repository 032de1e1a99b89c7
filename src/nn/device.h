#pragma once

#include "nn/torch.h"
#include "nodulekit/detect/detector.h"
#include "nodulekit/training/batch_shape.h"

namespace nodulekit::nn {

/// What a network works on.
enum class Maps { volumes, slices };

/// A resolved `Compute`.
struct Device {
    explicit Device(const Compute& compute, Maps maps = Maps::volumes);

    [[nodiscard]] std::string description() const;
    /// Roughly what training can count on here, for any length of time.
    [[nodiscard]] Budget budget() const;

    torch::Device where = torch::kCPU;
    /// Of activations. Parameters, losses and decoded positions are always fp32.
    at::ScalarType precision = at::kFloat;
};

}  // namespace nodulekit::nn
