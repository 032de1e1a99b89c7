#include "nn/optimizer.h"

namespace nodulekit::nn {
namespace {

std::vector<at::Tensor> gradients_of(const std::vector<at::Tensor>& parameters) {
    std::vector<at::Tensor> gradients;
    gradients.reserve(parameters.size());
    for (const at::Tensor& parameter : parameters) {
        // A head that joins the loss late has no gradient yet.
        gradients.push_back(parameter.grad().defined() ? parameter.grad() : at::zeros_like(parameter));
    }
    return gradients;
}

}  // namespace

OptimizerSettings::OptimizerSettings(Config& config)
    : kind(config.choice("train.optimizer", {"adamw", "sgd"})),
      momentum(config.number("train.momentum", 0.9, {0.01, 0.9999})),
      weight_decay(config.number("train.weight_decay", 1e-4, {0, 1})),
      max_gradient_norm(config.number("train.max_gradient_norm", 10, {1e-6, 1e30})),
      averaging(config.number("train.weight_averaging", 0, {0, 0.99999})) {}

Optimizer::Optimizer(const torch::nn::Module& module, OptimizerSettings settings)
    : settings_(std::move(settings)), live_(state_of(module)) {
    auto& [decayed, free] = groups_;
    decayed.weight_decay = settings_.weight_decay;
    for (const auto& item : module.named_parameters()) {
        Group& group = item.value().dim() > 1 ? decayed : free;  // Norms and biases do not decay.
        group.parameters.push_back(item.value());
        state_["moment1." + item.key()] = group.first_moments.emplace_back(at::zeros_like(item.value()));
        if (settings_.kind == "adamw") {
            state_["moment2." + item.key()] = group.second_moments.emplace_back(at::zeros_like(item.value()));
        }
    }
    for (const auto& [name, tensor] : live_) {
        state_["network." + name] = tensor;
        state_["average." + name] = average_[name] = settings_.averaging > 0 ? tensor.clone() : tensor;
    }
}

void Optimizer::update(const Group& group, double learning_rate, long steps_taken) const {
    if (group.parameters.empty()) {
        return;
    }
    const std::vector<at::Tensor> gradients = gradients_of(group.parameters);
    if (settings_.kind == "sgd") {
        at::_fused_sgd_(group.parameters, gradients, group.first_moments, group.weight_decay, settings_.momentum,
                        learning_rate, 0, false, false, false);
    } else {
        const std::vector steps(gradients.size(), at::full({}, steps_taken + 1, gradients.front().options()));
        at::_fused_adamw_(group.parameters, gradients, group.first_moments, group.second_moments, {}, steps,
                          learning_rate, settings_.momentum, 0.999, group.weight_decay, 1e-8, false, false);
    }
}

bool Optimizer::step(double learning_rate, long steps_taken) {
    const torch::NoGradGuard no_grad;
    std::vector<at::Tensor> gradients;
    for (const Group& group : groups_) {
        std::ranges::move(gradients_of(group.parameters), std::back_inserter(gradients));
    }
    const auto norm = at::stack(at::_foreach_norm(gradients)).norm().item<double>();
    if (!std::isfinite(norm)) {
        return false;
    }
    if (norm > settings_.max_gradient_norm) {
        at::_foreach_mul_(gradients, settings_.max_gradient_norm / norm);
    }
    for (Group& group : groups_) {
        update(group, learning_rate, steps_taken);
        for (at::Tensor& parameter : group.parameters) {
            parameter.mutable_grad().reset();
        }
    }
    if (settings_.averaging == 0) {
        return true;
    }
    // Early on the average forgets faster, or a short run would end near its random start.
    const auto taken = static_cast<double>(steps_taken);
    const double kept = std::min(settings_.averaging, taken / (taken + 10));
    for (auto& [name, average] : average_) {
        average.is_floating_point() ? average.lerp_(live_.at(name), 1 - kept) : average.copy_(live_.at(name));
    }
    return true;
}

}  // namespace nodulekit::nn
