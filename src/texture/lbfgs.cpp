#include "texture/lbfgs.h"

#include <ranges>

#include "nodulekit/base/error.h"

namespace nodulekit::texture {
namespace {

constexpr std::size_t remembered_steps = 20;
constexpr int most_trials = 8;
/// Without any curvature to go by, the value with the steepest slope moves this far.
constexpr double first_move = 0.1;

double product_of(const at::Tensor& a, const at::Tensor& b) { return a.flatten().dot(b.flatten()).item<double>(); }

}  // namespace

BoundedLbfgs::BoundedLbfgs(Objective objective, const at::Tensor& start, at::Tensor lower, at::Tensor upper)
    : objective_(std::move(objective)), lower_(std::move(lower)), upper_(std::move(upper)), now_(evaluate(start)) {
    if (!std::isfinite(now_.value)) {
        throw Error("the loss is not finite; lower its weights");
    }
    recent_values_.fill(now_.value);
}

BoundedLbfgs::Point BoundedLbfgs::evaluate(const at::Tensor& x) const {
    const at::Tensor variable = x.clamp(lower_, upper_).requires_grad_();
    const at::Tensor value = objective_(variable);
    value.backward();
    return {variable.detach(), value.item<double>(), variable.grad()};
}

at::Tensor BoundedLbfgs::direction() const {
    const at::Tensor free = at::where(now_.gradient > 0, now_.x > lower_, now_.x < upper_);
    at::Tensor way = -now_.gradient * free;
    if (history_.empty()) {
        return way * first_move / way.abs().max().clamp_min(1e-30);
    }
    std::vector<double> shares;
    for (const Pair& pair : history_ | std::views::reverse) {
        way.sub_(pair.turned, shares.emplace_back(product_of(pair.moved, way) / pair.product));
    }
    way *= history_.back().product / product_of(history_.back().turned, history_.back().turned);
    for (const Pair& pair : history_) {
        way.add_(pair.moved, shares.back() - product_of(pair.turned, way) / pair.product);
        shares.pop_back();
    }
    return way * free;
}

bool BoundedLbfgs::search(const at::Tensor& direction) {
    for (int trial = 0; trial < most_trials; ++trial) {
        const Point next = evaluate(now_.x + direction * std::pow(0.25, trial));
        const at::Tensor moved = next.x - now_.x;
        if (next.value < std::ranges::max(recent_values_) + 1e-4 * std::min(0.0, product_of(moved, now_.gradient))) {
            // Only what moved says anything of the curvature.
            const at::Tensor turned = (next.gradient - now_.gradient) * (moved != 0);
            if (const double product = product_of(moved, turned); product > 0) {
                history_.push_back({moved, turned, product});
            }
            if (history_.size() > remembered_steps) {
                history_.pop_front();
            }
            now_ = next;
            std::ranges::rotate(recent_values_, recent_values_.begin() + 1);
            recent_values_.back() = now_.value;
            return true;
        }
    }
    return false;
}

bool BoundedLbfgs::step() {
    if (!history_.empty() && search(direction())) {
        return true;
    }
    history_.clear();
    return search(direction());
}

}  // namespace nodulekit::texture
