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

/// `wide` with its singular values brought near 1, by five Newton-Schulz steps (Jordan et al. 2024). Each step is a
/// polynomial in the small Gram matrix, so `wide` itself is multiplied only twice.
at::Tensor orthogonalised(const at::Tensor& wide) {
    const at::Tensor unit = wide / wide.norm().clamp_min(1e-20);
    at::Tensor gram = unit.mm(unit.t());
    at::Tensor product;
    for (int step = 0; step < 5; ++step) {
        const at::Tensor factor = at::addmm(gram, gram, gram, -4.7750, 2.0315);
        factor.diagonal().add_(3.4445);
        product = step == 0 ? factor : factor.mm(product);
        gram = step < 4 ? factor.mm(gram).mm(factor) : gram;
    }
    return product.mm(unit);
}

/// Scaled to the size of AdamW's steps, so that one learning rate serves both (Liu et al. 2025).
void muon_step(const at::Tensor& kernel, const at::Tensor& gradient, const at::Tensor& moment, double momentum,
               double learning_rate, double weight_decay) {
    moment.lerp_(gradient, 1 - momentum);
    const at::Tensor ahead = gradient.lerp(moment, momentum).movedim(1, -1);
    const at::Tensor matrix = ahead.flatten(1);
    const at::Tensor step = matrix.size(0) <= matrix.size(1) ? orthogonalised(matrix) : orthogonalised(matrix.t()).t();
    const double scale = 0.2 * std::sqrt(std::max(matrix.size(0), matrix.size(1)));
    kernel.mul_(1 - learning_rate * weight_decay)
        .sub_(step.reshape(ahead.sizes()).movedim(-1, 1), learning_rate * scale);
}

}  // namespace

OptimizerSettings::OptimizerSettings(Config& config)
    : kind(config.choice("train.optimizer", {"adamw", "sgd", "muon"})),
      momentum(config.number("train.momentum", 0.9, {0.01, 0.9999})),
      weight_decay(config.number("train.weight_decay", 1e-4, {0, 1})),
      max_gradient_norm(config.number("train.max_gradient_norm", 10, {1e-6, 1e30})),
      averaging(config.number("train.weight_averaging", 0, {0, 0.99999})) {}

Optimizer::Optimizer(const torch::nn::Module& module, OptimizerSettings settings)
    : settings_(std::move(settings)), live_(state_of(module)) {
    auto& [decayed, free, kernels] = groups_;
    decayed.weight_decay = kernels.weight_decay = settings_.weight_decay;
    kernels.by_muon = true;
    for (const auto& item : module.named_parameters()) {
        Group& weights = settings_.kind == "muon" && item.value().dim() > 2 ? kernels : decayed;
        Group& group = item.value().dim() > 1 ? weights : free;  // Norms and biases do not decay.
        group.parameters.push_back(item.value());
        state_["moment1." + item.key()] = group.first_moments.emplace_back(at::zeros_like(item.value()));
        if (settings_.kind != "sgd" && !group.by_muon) {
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
    if (group.by_muon) {
        for (std::size_t i = 0; i < gradients.size(); ++i) {
            muon_step(group.parameters[i], gradients[i], group.first_moments[i], settings_.momentum, learning_rate,
                      group.weight_decay);
        }
    } else if (settings_.kind == "sgd") {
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
