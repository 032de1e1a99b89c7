#pragma once

#include "clustering/clustering.h"
#include "nodulekit/base/config.h"

namespace nodulekit::moments {

/// The derivatives of exp(-t^2 / (2 sigma^2)) at `t`, from order 0 to `highest`.
std::vector<double> gaussian_derivatives(double t, double sigma, int highest);

struct Bank {
    explicit Bank(Config& config);

    /// Of the widest support. Patches and kernels are rows of `side` squared pixels.
    [[nodiscard]] int side() const { return std::ranges::max(supports); }
    /// Each of unit length, with zeros around a narrower support. By support, then y order, then x order.
    [[nodiscard]] Points kernels() const;

    /// Every pair of orders, or only those that are equal.
    bool all_pairs;
    int orders;
    std::vector<int> supports;
    /// The Gaussian's deviation over the support.
    double sigma_share;
};

}  // namespace nodulekit::moments
