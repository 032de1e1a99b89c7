#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nodulekit/data/tables.h"
#include "nodulekit/eval/interval.h"

/// Scoring by the official LUNA16 rules.
namespace nodulekit {

constexpr std::size_t max_marks_per_scan = 100;
constexpr std::array<double, 7> cpm_rates{0.125, 0.25, 0.5, 1, 2, 4, 8};

/// A mark that counts: a nodule's best hit, or a false positive.
struct ScoredMark {
    double probability;
    std::size_t scan;
    bool hit;
};

struct NoduleOutcome {
    std::string series;
    Nodule nodule;
    /// Of its best mark; absent for a missed nodule.
    std::optional<double> probability;

    /// `threshold` is from `threshold_at`.
    [[nodiscard]] bool found_at(std::optional<double> threshold) const {
        return probability && probability >= threshold;
    }
};

struct FalsePositive : Finding {
    /// Its scan's place in `Matching::series`.
    std::size_t scan = 0;
};

struct Matching {
    /// Sorted.
    std::vector<std::string> series;
    std::vector<FalsePositive> false_marks;
    /// Highest probability first.
    std::vector<ScoredMark> marks;
    std::vector<NoduleOutcome> nodules;
    std::vector<std::size_t> nodules_per_scan;
    std::size_t marks_kept = 0;
    std::size_t true_positives = 0;

    std::size_t ignored_excluded = 0;
    std::size_t ignored_duplicates = 0;

    [[nodiscard]] std::size_t false_positives() const { return false_marks.size(); }
    [[nodiscard]] std::size_t false_negatives() const { return nodules.size() - true_positives; }
};

/// Only the listed series count.
Matching match_findings(const BySeries<std::vector<Finding>>& findings, const BySeries<Labels>& labels,
                        std::span<const std::string> series);
/// Against the cases' own labels.
Matching match_findings(const BySeries<std::vector<Finding>>& findings, std::span<const Case* const> cases);

/// The sensitivity at each of the ascending `rates` of false positives per scan. The matching has at least one nodule.
std::vector<double> sensitivities_at(const Matching& matching, std::span<const double> rates);

/// The mean sensitivity at `cpm_rates`.
double cpm_of(const Matching& matching);

/// The lowest probability that keeps false positives per scan within `rate`; nothing if every mark may be kept.
std::optional<double> threshold_at(const Matching& matching, double rate);

struct FrocIntervals {
    std::vector<Interval> sensitivities;
    Interval cpm;
    std::vector<double> cpm_samples;
};

/// 95% intervals from resampling the scans. `rates` ascend and include `cpm_rates`.
FrocIntervals bootstrap_froc(const Matching& matching, std::span<const double> rates, std::size_t samples,
                             std::uint64_t seed);

struct PairedTest {
    /// Of the first CPM less the second.
    Interval difference;
    /// Two-sided.
    double p_value = 1;
};

/// Both were drawn from the same scans and labels with one seed, so their samples come in pairs.
PairedTest compare_cpms(const FrocIntervals& first, const FrocIntervals& second);

}  // namespace nodulekit
