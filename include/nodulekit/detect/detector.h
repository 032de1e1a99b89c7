#pragma once

#include <string>
#include <vector>

#include "nodulekit/data/case.h"
#include "nodulekit/eval/logistic.h"

namespace nodulekit {

/// Where, and how precisely, a network runs.
struct Compute {
    /// "auto", "cpu", "cuda" or "cuda:N".
    std::string device = "auto";
    /// "auto" (the faster one on the device), "bf16" or "fp32".
    std::string precision = "auto";
};

/// A 2D method's answers for one scan, counted as its paper counts them.
struct UnitJudgements {
    /// What is counted, and when it is a positive.
    std::string unit;
    double threshold = 0.5;
    /// Whether the paper measures on equal numbers of the two classes.
    bool balanced = false;
    std::size_t slices = 0;
    std::vector<Judgement> units = {};
};

class Detector {
public:
    Detector() = default;
    Detector(const Detector&) = delete;
    Detector& operator=(const Detector&) = delete;
    virtual ~Detector() = default;

    /// Up to 100 findings inside the search region, the most probable first, low scores included.
    [[nodiscard]] virtual std::vector<Finding> detect(const Case& scan) const = 0;
    /// For a method that segments as well: its own mask around each finding, which may be empty.
    [[nodiscard]] virtual std::optional<std::vector<Mask>> segment(const Case& /*scan*/,
                                                                   std::span<const Finding> /*findings*/) const {
        return std::nullopt;
    }
    /// For a method that works slice by slice.
    [[nodiscard]] virtual std::optional<UnitJudgements> judge_units(const Case& /*scan*/,
                                                                    const Labels& /*labels*/) const {
        return std::nullopt;
    }
};

/// Keeps the `limit` most probable findings that do not lie inside a more probable one.
std::vector<Finding> suppress_overlaps(std::vector<Finding> findings, double min_distance_mm, std::size_t limit);

/// What `Detector::detect` promises, from any findings.
std::vector<Finding> best_findings(const Case& scan, std::vector<Finding> findings);

}  // namespace nodulekit
