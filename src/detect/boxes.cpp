#include "nodulekit/detect/boxes.h"

#include <map>
#include <tuple>

#include "detect/suppression.h"

namespace nodulekit {
namespace {

double volume_of(const Cuboid& box) { return box.size.x * box.size.y * box.size.z; }

void sort_best_first(std::vector<ScoredCuboid>& boxes) {
    // Ties go by position, so that the order of searching leaves no trace.
    std::ranges::sort(boxes, std::greater{},
                      [](const ScoredCuboid& b) { return std::tuple(b.score, b.centre.z, b.centre.y, b.centre.x); });
}

/// Seen from above, one box covers a good part of the smaller.
bool stacked(const Cuboid& a, Cuboid b) {
    b.centre.z = a.centre.z;
    return shared_volume(a, b) > 0.3 * std::min(volume_of(a), volume_of(b));
}

/// The best box comes first.
Finding finding_of(const std::vector<ScoredCuboid>& chain, const Grid& slices) {
    const ScoredCuboid& best = chain.front();
    const Vector spacing_mm = slices.spacing_mm();
    const double width_mm = std::sqrt(best.size.x * spacing_mm.x * best.size.y * spacing_mm.y);
    // Each box counts by its score beside the best one's, so that faint boxes at the ends hardly lengthen a finding.
    double weights = 0;
    Vector shift;
    for (const ScoredCuboid& box : chain) {
        weights += box.score / best.score;
        shift = shift + (box.centre - best.centre) * (box.score / best.score);
    }
    const WorldPoint centre = slices.to_world(best.centre + shift * (1 / weights));
    double drift_mm = 0;
    for (const ScoredCuboid& box : chain) {
        const Vector away = slices.to_world(box.centre) - centre;
        drift_mm += std::hypot(away.x, away.y) * box.score / best.score / weights;
    }
    const double elongation = weights * spacing_mm.z / width_mm;
    const double roundness = std::min({1.0, 1.5 * elongation, 1.5 / elongation}) / (1 + drift_mm / width_mm);
    return {centre, best.score * roundness, width_mm};
}

}  // namespace

Cuboid cuboid_of(const Box& box) {
    const Vector size = centre_of(box.end) - centre_of(box.begin);
    return {centre_of(box.begin) + (size - Vector{1, 1, 1}) * 0.5, size};
}

double shared_volume(const Cuboid& a, const Cuboid& b) {
    double volume = 1;
    for (int axis = 0; axis < 3; ++axis) {
        const double reach = (a.size[axis] + b.size[axis]) / 2 - std::abs(a.centre[axis] - b.centre[axis]);
        volume *= std::clamp(reach, 0.0, std::min(a.size[axis], b.size[axis]));
    }
    return volume;
}

double iou(const Cuboid& a, const Cuboid& b) {
    const double shared = shared_volume(a, b);
    return shared / (volume_of(a) + volume_of(b) - shared);
}

std::vector<ScoredCuboid> suppress_boxes(std::vector<ScoredCuboid> boxes, double max_iou, std::size_t limit) {
    sort_best_first(boxes);
    return keep_unsuppressed(boxes, limit,
                             [&](const Cuboid& better, const Cuboid& box) { return iou(better, box) > max_iou; });
}

std::vector<Finding> link_slice_boxes(const std::vector<std::vector<ScoredCuboid>>& by_slice, const Grid& slices) {
    std::vector<ScoredCuboid> boxes;
    for (const std::vector<ScoredCuboid>& own : by_slice) {
        std::ranges::copy_if(own, std::back_inserter(boxes), [](const ScoredCuboid& box) { return box.score > 0; });
    }
    sort_best_first(boxes);
    std::map<long, std::vector<const ScoredCuboid*>> unclaimed;
    for (const ScoredCuboid& box : boxes) {
        unclaimed[std::lround(box.centre.z)].push_back(&box);
    }
    std::vector<Finding> findings;
    for (const ScoredCuboid& seed : boxes) {
        const long slice = std::lround(seed.centre.z);
        if (std::erase(unclaimed[slice], &seed) == 0) {
            continue;
        }
        std::vector<ScoredCuboid> chain{seed};
        for (const long direction : {-1, 1}) {
            const ScoredCuboid* last = &seed;
            for (long z = slice + direction;; z += direction) {
                std::vector<const ScoredCuboid*>& beside = unclaimed[z];
                const auto next = std::ranges::find_if(beside, [&](const Cuboid* box) { return stacked(*last, *box); });
                if (next == beside.end()) {
                    break;
                }
                last = *next;
                chain.push_back(*last);
                beside.erase(next);
            }
        }
        findings.push_back(finding_of(chain, slices));
    }
    std::ranges::stable_sort(findings, std::greater{}, &Finding::probability);
    return findings;
}

}  // namespace nodulekit
