#include "methods/moments/kernels.h"

#include <algorithm>

#include "nodulekit/base/error.h"

namespace nodulekit::moments {

std::vector<double> gaussian_derivatives(double t, double sigma, int highest) {
    std::vector<double> derivatives{std::exp(-t * t / (2 * sigma * sigma))};
    double before = 0;
    for (int order = 0; order < highest; ++order) {
        const double last = derivatives.back();
        derivatives.push_back(-(t * last + order * before) / (sigma * sigma));
        before = last;
    }
    return derivatives;
}

Bank::Bank(Config& config)
    : all_pairs(config.choice("kernels.bank", {"pairs", "orders"}) == "pairs"),
      orders(config.integer("kernels.orders", 8, {1, 16})),
      supports(config.integers("kernels.supports", {3, 5, 7}, {3, 15})),
      sigma_share(config.number("kernels.sigma_share", 0.4, {0.1, 10})) {
    if (supports.empty() || supports.size() > 7 ||
        std::ranges::any_of(supports, [](int support) { return support % 2 == 0; })) {
        throw UsageError("'kernels.supports' must list from one to seven odd numbers");
    }
}

Points Bank::kernels() const {
    const int width = side();
    Points bank(std::ssize(supports) * orders * (all_pairs ? orders : 1), width * width);
    Eigen::Index row = 0;
    for (const int support : supports) {
        Eigen::MatrixXd by_order = Eigen::MatrixXd::Zero(orders + 1, width);
        for (int t = -support / 2; t <= support / 2; ++t) {
            by_order.col(width / 2 + t) =
                Eigen::VectorXd::Map(gaussian_derivatives(t, sigma_share * support, orders).data(), orders + 1);
        }
        for (int y = 1; y <= orders; ++y) {
            for (int x = all_pairs ? 1 : y; x <= (all_pairs ? orders : y); ++x) {
                const Points kernel =
                    by_order.row(y).stableNormalized().transpose() * by_order.row(x).stableNormalized();
                bank.row(row++) = kernel.reshaped<Eigen::RowMajor>().transpose();
            }
        }
    }
    return bank;
}

}  // namespace nodulekit::moments
