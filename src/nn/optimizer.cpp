#include "nn/optimizer.h"

#include <ranges>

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

/// For each Gram matrix of [N, rows, rows], what brings the singular values of its wide matrix near 1, by five
/// Newton-Schulz steps (Jordan et al. 2024). Each step is a polynomial in the Gram matrix, so the wide one is not
/// needed.
at::Tensor whiteners(at::Tensor grams) {
    const at::Tensor squared_norms = grams.diagonal(0, 1, 2).sum(1).clamp_min_(1e-30).view({-1, 1, 1});
    grams = grams / squared_norms;
    at::Tensor product;
    for (int step = 0; step < 5; ++step) {
        const at::Tensor factor = at::baddbmm(grams, grams, grams, -4.7750, 2.0315);
        factor.diagonal(0, 1, 2).add_(3.4445);
        product = step == 0 ? factor : factor.bmm(product);
        grams = step < 4 ? factor.bmm(grams).bmm(factor) : grams;
    }
    return product * squared_norms.rsqrt();
}

/// Muon's direction for each kernel's momentum, scaled to the size of AdamW's steps, so that one learning rate serves
/// both (Liu et al. 2025). Kernels of one width go together, since on a GPU it is the number of operations that costs.
std::vector<at::Tensor> orthogonalised(const std::vector<at::Tensor>& kernels) {
    std::vector<at::Tensor> wides;
    std::map<std::int64_t, std::vector<std::size_t>> by_rows;
    for (const at::Tensor& kernel : kernels) {
        const at::Tensor matrix = kernel.movedim(1, -1).flatten(1);
        wides.push_back(matrix.size(0) <= matrix.size(1) ? matrix : matrix.t());
        by_rows[wides.back().size(0)].push_back(wides.size() - 1);
    }
    std::vector<at::Tensor> steps(kernels.size());
    std::vector<at::Scalar> scales(kernels.size());
    for (const auto& [rows, alike] : by_rows) {
        std::vector<at::Tensor> grams;
        std::ranges::transform(alike, std::back_inserter(grams),
                               [&](std::size_t i) { return wides[i].mm(wides[i].t()); });
        for (const auto& [i, factor] : std::views::zip(alike, whiteners(at::stack(grams)).unbind())) {
            const at::Tensor matrix = rows == kernels[i].size(0) ? factor.mm(wides[i]) : wides[i].t().mm(factor.t());
            steps[i] = matrix.view(kernels[i].movedim(1, -1).sizes()).movedim(-1, 1);
            scales[i] = 0.2 * std::sqrt(wides[i].size(1));
        }
    }
    at::_foreach_mul_(steps, scales);
    return steps;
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
        const bool averaged = settings_.averaging > 0 && tensor.is_floating_point();
        state_["average." + name] = average_[name] = averaged ? tensor.clone() : tensor;
    }
}

void Optimizer::update(const Group& group, double learning_rate, long steps_taken) const {
    if (group.parameters.empty()) {
        return;
    }
    const std::vector<at::Tensor> gradients = gradients_of(group.parameters);
    if (group.by_muon) {
        at::_foreach_lerp_(group.first_moments, gradients, 1 - settings_.momentum);
        at::_foreach_lerp_(gradients, group.first_moments, settings_.momentum);
        at::_foreach_mul_(group.parameters, 1 - learning_rate * group.weight_decay);
        at::_foreach_sub_(group.parameters, orthogonalised(gradients), learning_rate);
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
    std::vector<at::Tensor> averages;
    std::vector<at::Tensor> latest;
    for (const auto& [name, average] : average_) {
        if (average.is_floating_point()) {
            averages.push_back(average);
            latest.push_back(live_.at(name));
        }
    }
    at::_foreach_lerp_(averages, latest, 1 - kept);
    return true;
}

}  // namespace nodulekit::nn
