#pragma once

#include <deque>

#include "nn/torch.h"

namespace nodulekit::texture {

/// L-BFGS within bounds, by projection: values that press against a bound are held there, and the rest take the
/// quasi-Newton step. LibTorch's own has no bounds.
class BoundedLbfgs {
public:
    /// Returns a scalar that depends on its argument through autograd.
    using Objective = std::function<at::Tensor(const at::Tensor&)>;

    BoundedLbfgs(Objective objective, const at::Tensor& start, at::Tensor lower, at::Tensor upper);

    /// Returns false, and stays where it is, when no step goes downhill. Otherwise the objective was last called at the
    /// new `position`.
    bool step();

    [[nodiscard]] const at::Tensor& position() const { return now_.x; }

private:
    struct Point {
        at::Tensor x;
        double value;
        at::Tensor gradient;
    };

    /// What one step showed of the curvature.
    struct Pair {
        at::Tensor moved;
        at::Tensor turned;
        double product;
    };

    [[nodiscard]] Point evaluate(const at::Tensor& x) const;
    [[nodiscard]] at::Tensor direction() const;
    bool search(const at::Tensor& direction);

    Objective objective_;
    at::Tensor lower_;
    at::Tensor upper_;
    Point now_;
    std::deque<Pair> history_;
    /// A step need only beat the worst of these (Grippo et al. 1986), since a loss that matches patches has small
    /// jumps.
    std::array<double, 5> recent_values_{};
};

}  // namespace nodulekit::texture
