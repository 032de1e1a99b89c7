#include "pipeline/mistakes.h"

#include <format>

#include "nodulekit/pipeline/sources.h"
#include "nodulekit/report/pages.h"

namespace nodulekit {
namespace {

using report::Mistake;
using report::MistakeList;

constexpr std::size_t most_misses = 200;
constexpr std::size_t most_false_positives = 30;

MistakeList misses_of(const Score& score) {
    const std::optional<double> threshold = threshold_at(score.matching, 1);
    std::vector<Mistake> missed;
    for (const NoduleOutcome& outcome : score.matching.nodules) {
        if (!outcome.found_at(threshold)) {
            missed.push_back({outcome.series, outcome.nodule, outcome.probability});
        }
    }
    std::ranges::stable_sort(missed, {}, &Mistake::probability);
    const std::size_t count = missed.size();
    missed.resize(std::min(count, most_misses));
    return {"Missed nodules: " + score.name,
            std::format("Not found at one false positive per scan: {} of {}. Shown, from the lowest score: {}.", count,
                        score.matching.nodules.size(), missed.size()),
            missed};
}

MistakeList false_positives_of(const Score& score) {
    std::vector<FalsePositive> worst(std::min(score.matching.false_marks.size(), most_false_positives));
    std::ranges::partial_sort_copy(score.matching.false_marks, worst, std::greater{}, &FalsePositive::probability,
                                   &FalsePositive::probability);
    MistakeList list{"False positives: " + score.name,
                     std::format("The {} most probable of {}.", worst.size(), score.matching.false_marks.size()),
                     {}};
    for (const FalsePositive& mark : worst) {
        list.mistakes.push_back({score.matching.series[mark.scan], {mark.centre, -1}, mark.probability});
    }
    return list;
}

}  // namespace

std::string draw_mistakes(const std::vector<Score>& scores, std::span<const fs::path> scans) {
    std::vector<MistakeList> lists;
    for (const Score& score : scores) {
        lists.push_back(misses_of(score));
        lists.push_back(false_positives_of(score));
    }
    BySeries<std::vector<Mistake*>> by_series;
    for (MistakeList& list : lists) {
        for (Mistake& mistake : list.mistakes) {
            by_series[mistake.series].push_back(&mistake);
        }
    }
    visit_scans(
        scans, [&](const std::string& id) { return by_series.contains(id); },
        [&](const Case& scan) {
            for (Mistake* mistake : by_series.at(scan.id)) {
                mistake->pictures = report::mistake_pictures(scan, mistake->place);
            }
        });
    return report::mistakes_page(lists);
}

}  // namespace nodulekit
