#include <algorithm>

#include "nodulekit/eval/froc.h"

namespace nodulekit {
namespace {

std::vector<Finding> capped(std::vector<Finding> marks) {
    if (marks.size() > max_marks_per_scan) {
        const auto first_too_many = marks.begin() + max_marks_per_scan;
        std::ranges::nth_element(marks, first_too_many, std::greater{}, &Finding::probability);
        std::erase_if(marks,
                      [cut = first_too_many->probability](const Finding& mark) { return mark.probability <= cut; });
    }
    return marks;
}

void match_scan(const std::string& series, const std::vector<Finding>& marks, const Labels& labels, Matching& result) {
    const std::size_t scan = result.nodules_per_scan.size();
    result.nodules_per_scan.push_back(labels.nodules.size());
    result.marks_kept += marks.size();
    for (const Nodule& nodule : labels.nodules) {
        std::optional<double> best;
        for (const Finding& mark : marks) {
            if (nodule.contains(mark.centre)) {
                result.ignored_duplicates += best ? 1U : 0U;
                best = std::max(best.value_or(mark.probability), mark.probability);
            }
        }
        result.nodules.push_back({series, nodule, best});
        if (best) {
            result.marks.push_back({*best, scan, true});
            ++result.true_positives;
        }
    }
    for (const Finding& mark : marks) {
        const auto holds_mark = [&](const Nodule& label) { return label.contains(mark.centre); };
        if (std::ranges::any_of(labels.nodules, holds_mark)) {
            continue;
        }
        if (std::ranges::any_of(labels.excluded, holds_mark)) {
            ++result.ignored_excluded;
        } else {
            result.marks.push_back({mark.probability, scan, false});
            result.false_marks.push_back({mark, scan});
        }
    }
}

}  // namespace

Matching match_findings(const BySeries<std::vector<Finding>>& findings, const BySeries<Labels>& labels,
                        std::span<const std::string> series) {
    // Sorted, so that the bootstrap draws the same scans however the list was ordered.
    Matching result;
    result.series.assign(series.begin(), series.end());
    std::ranges::sort(result.series);
    const Labels none;
    for (const std::string& id : result.series) {
        const auto marks = findings.find(id);
        const auto truth = labels.find(id);
        match_scan(id, marks == findings.end() ? std::vector<Finding>{} : capped(marks->second),
                   truth == labels.end() ? none : truth->second, result);
    }
    std::ranges::sort(result.marks, std::greater{}, &ScoredMark::probability);
    return result;
}

Matching match_findings(const BySeries<std::vector<Finding>>& findings, std::span<const Case* const> cases) {
    BySeries<Labels> labels;
    std::vector<std::string> series;
    for (const Case* scan : cases) {
        labels[series.emplace_back(scan->id)] = scan->labels.value_or(Labels{});
    }
    return match_findings(findings, labels, series);
}

}  // namespace nodulekit
