#pragma once

#include "nn/bridge.h"

/// Data-parallel training: each member of the `team` has the whole network, and a batch of its own.
namespace nodulekit::nn {

/// Gives every member the leader's values.
void follow_leader(const NamedTensors& tensors);

/// Joins the team's GPUs. The result makes a contiguous fp32 tensor its sum over the members.
std::function<void(const at::Tensor&)> nccl_sum_on(const torch::Device& device);

/// Over MPI on the CPU, and over NCCL on CUDA.
class GradientAverager {
public:
    explicit GradientAverager(const torch::Device& device);

    /// A parameter without a gradient counts as having zeros, since another member's batch may have reached it.
    void operator()(std::vector<at::Tensor> parameters) const;

private:
    std::function<void(const at::Tensor&)> sum_;
};

}  // namespace nodulekit::nn
