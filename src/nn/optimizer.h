#pragma once

#include "nn/bridge.h"
#include "nodulekit/base/config.h"

namespace nodulekit::nn {

struct OptimizerSettings {
    explicit OptimizerSettings(Config& config);

    std::string kind;
    double momentum;
    double weight_decay;
    double max_gradient_norm;
    /// How much of the running average of the weights each step keeps. 0 makes it the weights themselves.
    double averaging;
};

/// AdamW or SGD on LibTorch's fused kernels, with a running average of the weights. Its state is named tensors, so that
/// a checkpoint does not depend on LibTorch's own serialisation.
class Optimizer {
public:
    /// The module is on its device.
    Optimizer(const torch::nn::Module& module, OptimizerSettings settings);

    /// Applies the gradients and clears them. Returns false, and changes no weight, if any is not finite.
    bool step(double learning_rate, long steps_taken);

    /// The weights that validation and users get.
    [[nodiscard]] const NamedTensors& average() const { return average_; }
    /// Everything that resuming needs, the module's own state included.
    [[nodiscard]] const NamedTensors& state() const { return state_; }

private:
    struct Group {
        double weight_decay = 0;
        bool by_muon = false;
        std::vector<at::Tensor> parameters;
        std::vector<at::Tensor> first_moments;
        std::vector<at::Tensor> second_moments;
    };

    void update(const Group& group, double learning_rate, long steps_taken) const;

    OptimizerSettings settings_;
    std::array<Group, 3> groups_;
    NamedTensors live_;
    NamedTensors average_;
    NamedTensors state_;
};

}  // namespace nodulekit::nn
