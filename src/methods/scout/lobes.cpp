#include "methods/scout/lobes.h"

namespace nodulekit::scout {
namespace {

bool are_lobes(const CtVolume& hu, const Finding& a, const Finding& b) {
    constexpr int solid_hu = -400;
    const Vector way = b.centre - a.centre;
    const double gap = length(way) / (a.diameter_mm + b.diameter_mm);  // Balls touch at a half.
    if (gap >= 0.75) {
        return false;
    }
    const auto solid_at = [&](double share) { return hu.at(a.centre + way * share, air_hu) > solid_hu; };
    return gap < 0.55 || std::ranges::all_of(std::array{0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8}, solid_at);
}

/// A doubtful mark has none, so it cannot drag a small nodule's centre away.
double weight_of(const Finding& mark) {
    return std::max(0.0, finite_logit(mark.probability)) * std::pow(mark.diameter_mm, 3);
}

}  // namespace

std::vector<Finding> merge_lobes(const CtVolume& hu, const std::vector<Finding>& ordered) {
    std::vector<Finding> merged;
    std::vector<double> weights;
    for (const Finding& mark : ordered) {
        const auto better = std::ranges::find_if(merged, [&](const Finding& own) { return are_lobes(hu, own, mark); });
        if (better == merged.end()) {
            merged.push_back(mark);
            weights.push_back(weight_of(mark));
        } else if (const double weight = weight_of(mark); weight > 0) {
            const double total = weights[static_cast<std::size_t>(better - merged.begin())] += weight;
            better->centre = better->centre + (mark.centre - better->centre) * (weight / total);
        }
    }
    return merged;
}

}  // namespace nodulekit::scout
