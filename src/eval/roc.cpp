#include "nodulekit/eval/roc.h"

#include <algorithm>
#include <format>

#include "nodulekit/base/plot.h"

namespace nodulekit {
namespace {

double share(std::size_t part, std::size_t rest) {
    return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(part + rest);
}

}  // namespace

Confusion::Confusion(std::span<const Judgement> judgements, double threshold) {
    for (const auto& [score, truth] : judgements) {
        if (score > threshold) {
            ++(truth ? true_positives : false_positives);
        } else {
            ++(truth ? false_negatives : true_negatives);
        }
    }
}

double Confusion::accuracy() const { return share(true_positives + true_negatives, false_positives + false_negatives); }
double Confusion::sensitivity() const { return share(true_positives, false_negatives); }
double Confusion::specificity() const { return share(true_negatives, false_positives); }
double Confusion::precision() const { return share(true_positives, false_positives); }
double Confusion::f1() const { return share(2 * true_positives, false_positives + false_negatives); }

std::string plot_rocs(const std::string& title, const std::vector<std::pair<std::string, RocCurve>>& curves) {
    std::vector<Curve> lines;
    lines.reserve(curves.size());
    for (const auto& [name, roc] : curves) {
        lines.push_back({std::format("{}: AUC {:.3f}", name, roc.area), roc.false_positive_rates, roc.sensitivities});
    }
    return plot_svg(title, {"1 - specificity", ticks_up_to(1)}, {"sensitivity", ticks_up_to(1)}, lines);
}

RocCurve::RocCurve(std::vector<Judgement> judgements) {
    std::ranges::sort(judgements, std::greater{}, &Judgement::score);
    const auto positives = static_cast<std::size_t>(std::ranges::count(judgements, true, &Judgement::truth));
    const std::size_t negatives = judgements.size() - positives;
    std::size_t hits = 0;
    for (std::size_t seen = 1; seen <= judgements.size(); ++seen) {
        hits += judgements[seen - 1].truth ? 1 : 0;
        if (seen == judgements.size() || judgements[seen].score != judgements[seen - 1].score) {
            const double rate = share(seen - hits, negatives - (seen - hits));
            const double sensitivity = share(hits, positives - hits);
            area += (rate - false_positive_rates.back()) * (sensitivity + sensitivities.back()) / 2;
            false_positive_rates.push_back(rate);
            sensitivities.push_back(sensitivity);
        }
    }
}

}  // namespace nodulekit
