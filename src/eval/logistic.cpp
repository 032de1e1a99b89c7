#include "nodulekit/eval/logistic.h"

namespace nodulekit {

Logistic Logistic::fit(std::span<const Judgement> judgements) {
    const auto positives = static_cast<double>(std::ranges::count(judgements, true, &Judgement::truth));
    const double negatives = static_cast<double>(judgements.size()) - positives;
    const auto target = [&](bool truth) { return truth ? (positives + 1) / (positives + 2) : 1 / (negatives + 2); };
    const auto loss_of = [&](const Logistic& curve) {
        double loss = 0;
        for (const auto& [score, truth] : judgements) {
            loss -= std::lerp(std::log1p(-curve(score)), std::log(curve(score)), target(truth));
        }
        return loss;
    };
    // Newton's method, with each step halved until it helps.
    Logistic best{0, std::log((positives + 1) / (negatives + 1))};
    for (int step = 0; step < 50; ++step) {
        Logistic gradient{0, 0};
        double by_slope = 1e-9;
        double mixed = 0;
        double by_offset = 1e-9;
        for (const auto& [score, truth] : judgements) {
            const double p = best(score);
            gradient = {gradient.slope + (p - target(truth)) * score, gradient.offset + p - target(truth)};
            by_slope += p * (1 - p) * score * score;
            mixed += p * (1 - p) * score;
            by_offset += p * (1 - p);
        }
        const double before = loss_of(best);
        for (int halvings = 0; halvings < 8; ++halvings) {
            const double length = std::exp2(-halvings) / (by_slope * by_offset - mixed * mixed);
            const Logistic next{best.slope - length * (by_offset * gradient.slope - mixed * gradient.offset),
                                best.offset - length * (by_slope * gradient.offset - mixed * gradient.slope)};
            if (loss_of(next) <= before) {
                best = next;
                break;
            }
        }
    }
    return best;
}

}  // namespace nodulekit
