#include "detect/suppression.h"

#include <algorithm>
#include <tuple>

#include "nodulekit/detect/detector.h"
#include "nodulekit/eval/froc.h"

namespace nodulekit {

std::vector<Finding> suppress_overlaps(std::vector<Finding> findings, double min_distance_mm, std::size_t limit) {
    // Ties go by position, so that the order in which tiles were searched leaves no trace.
    std::ranges::sort(findings, std::greater{},
                      [](const Finding& f) { return std::tuple(f.probability, f.centre.z, f.centre.y, f.centre.x); });
    return keep_unsuppressed(findings, limit, [&](const Finding& better, const Finding& finding) {
        return length(better.centre - finding.centre) < std::max(min_distance_mm, 0.6 * better.diameter_mm);
    });
}

std::vector<Finding> best_findings(const Case& scan, std::vector<Finding> findings) {
    std::erase_if(findings, [&](const Finding& finding) { return !scan.in_search_region(finding.centre); });
    return suppress_overlaps(std::move(findings), 4, max_marks_per_scan);
}

}  // namespace nodulekit
