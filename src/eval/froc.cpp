#include "nodulekit/eval/froc.h"

#include <algorithm>
#include <numeric>

#include "nodulekit/base/parallel.h"
#include "nodulekit/base/random.h"

namespace nodulekit {
namespace {

/// How many times each scan counts: once for the score itself, any number of times in a bootstrap sample.
using ScanWeights = std::vector<std::size_t>;

std::size_t nodule_count(const Matching& matching, const ScanWeights& weights) {
    return std::inner_product(weights.begin(), weights.end(), matching.nodules_per_scan.begin(), std::size_t{0});
}

std::vector<double> walk_curve(const Matching& matching, const ScanWeights& weights, std::span<const double> rates) {
    const auto scans = static_cast<double>(weights.size());
    const auto nodules = static_cast<double>(nodule_count(matching, weights));
    std::vector<double> sensitivities;
    double hits = 0;
    double false_positives = 0;
    for (auto mark = matching.marks.begin(); mark != matching.marks.end() && sensitivities.size() < rates.size();) {
        const double hits_before = hits;
        const double false_before = false_positives;
        for (const double tied = mark->probability; mark != matching.marks.end() && mark->probability == tied; ++mark) {
            (mark->hit ? hits : false_positives) += static_cast<double>(weights[mark->scan]);
        }
        // A rate is settled only once the curve has passed it, which takes the top of a vertical step.
        while (sensitivities.size() < rates.size() && rates[sensitivities.size()] * scans < false_positives) {
            const double along =
                (rates[sensitivities.size()] * scans - false_before) / (false_positives - false_before);
            sensitivities.push_back(std::lerp(hits_before, hits, along) / nodules);
        }
    }
    sensitivities.resize(rates.size(), hits / nodules);
    return sensitivities;
}

ScanWeights draw_scans(const Matching& matching, Random random) {
    ScanWeights weights(matching.nodules_per_scan.size());
    while (nodule_count(matching, weights) == 0) {  // A sample without nodules has no sensitivity.
        std::ranges::fill(weights, 0);
        for (std::size_t draw = 0; draw < weights.size(); ++draw) {
            ++weights[random.below(weights.size())];
        }
    }
    return weights;
}

}  // namespace

std::vector<double> sensitivities_at(const Matching& matching, std::span<const double> rates) {
    return walk_curve(matching, ScanWeights(matching.nodules_per_scan.size(), 1), rates);
}

double cpm_of(const Matching& matching) {
    const std::vector<double> sensitivities = sensitivities_at(matching, cpm_rates);
    return std::ranges::fold_left(sensitivities, 0.0, std::plus{}) / cpm_rates.size();
}

std::optional<double> threshold_at(const Matching& matching, double rate) {
    double allowed = rate * static_cast<double>(matching.nodules_per_scan.size());
    for (const ScoredMark& mark : matching.marks) {
        allowed -= mark.hit ? 0 : 1;
        if (allowed < 0) {
            return std::nextafter(mark.probability, 2.0);
        }
    }
    return std::nullopt;
}

FrocIntervals bootstrap_froc(const Matching& matching, std::span<const double> rates, std::size_t samples,
                             std::uint64_t seed) {
    std::vector<std::vector<double>> by_rate(rates.size(), std::vector<double>(samples));
    std::vector<double> cpms(samples);
    parallel_for(samples, [&](std::size_t sample) {
        const std::vector<double> curve = walk_curve(matching, draw_scans(matching, Random{seed, sample}), rates);
        for (std::size_t i = 0; i < rates.size(); ++i) {
            by_rate[i][sample] = curve[i];
            cpms[sample] += std::ranges::binary_search(cpm_rates, rates[i]) ? curve[i] : 0;
        }
        cpms[sample] /= cpm_rates.size();
    });
    FrocIntervals intervals{{}, middle_95_percent(cpms), cpms};
    for (std::vector<double>& values : by_rate) {
        intervals.sensitivities.push_back(middle_95_percent(std::move(values)));
    }
    return intervals;
}

PairedTest compare_cpms(const FrocIntervals& first, const FrocIntervals& second) {
    std::vector<double> differences;
    std::ranges::transform(first.cpm_samples, second.cpm_samples, std::back_inserter(differences), std::minus{});
    const auto against = std::min(std::ranges::count_if(differences, [](double d) { return d <= 0; }),
                                  std::ranges::count_if(differences, [](double d) { return d >= 0; }));
    // One is added to each count, since no finite number of samples can show a p of 0.
    return {middle_95_percent(differences),
            std::min(1.0, 2 * static_cast<double>(against + 1) / static_cast<double>(differences.size() + 1))};
}

}  // namespace nodulekit
