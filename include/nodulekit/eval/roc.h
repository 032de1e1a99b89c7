#pragma once

#include <span>
#include <string>
#include <vector>

/// The measures of a yes-or-no decision.
namespace nodulekit {

struct Judgement {
    double score;
    bool truth;
};

/// A ratio of nothing to nothing is 0.
struct Confusion {
    /// A score over the threshold is a yes.
    Confusion(std::span<const Judgement> judgements, double threshold);

    [[nodiscard]] double accuracy() const;
    [[nodiscard]] double sensitivity() const;
    [[nodiscard]] double specificity() const;
    [[nodiscard]] double precision() const;
    [[nodiscard]] double f1() const;

    std::size_t true_positives = 0;
    std::size_t false_positives = 0;
    std::size_t true_negatives = 0;
    std::size_t false_negatives = 0;
};

/// From (0, 0) to (1, 1). Tied scores are one straight step.
struct RocCurve {
    explicit RocCurve(std::vector<Judgement> judgements);

    std::vector<double> false_positive_rates{0};
    std::vector<double> sensitivities{0};
    double area = 0;
};

/// An SVG of named curves.
std::string plot_rocs(const std::string& title, const std::vector<std::pair<std::string, RocCurve>>& curves);

}  // namespace nodulekit
