#include "nodulekit/training/search.h"

#include <utility>

#include "nodulekit/base/progress.h"
#include "nodulekit/eval/froc.h"

namespace nodulekit {
namespace {

/// A mark this near a label may be on the nodule's rim.
constexpr double label_margin_mm = 3;
constexpr double same_place_mm = 4;

}  // namespace

MiningSettings::MiningSettings(Config& config)
    : rounds(config.integer("mining.rounds", 0, {0, 1e6})),
      per_scan(config.integer("mining.per_scan", 40, {1, 100})),
      kept_per_scan(config.integer("mining.kept_per_scan", 300, {1, 1e4})),
      scans_per_round(config.integer("mining.scans_per_round", 200, {1, 1e9})) {}

std::vector<HardNegative> mine_hard_negatives(const Detector& detector, const Sampler& sampler,
                                              const MiningSettings& settings, int round, double max_seconds) {
    const CaseList& cases = sampler.cases();
    std::vector<std::vector<Finding>> by_case(cases.size());
    const std::size_t count = std::min(cases.size(), static_cast<std::size_t>(settings.scans_per_round));
    std::vector<bool> searched(cases.size());
    std::ranges::for_each(sampler.hard_negatives(), [&](const HardNegative& old) { searched[old.case_index] = true; });
    std::vector<std::size_t> order(cases.size());
    for (std::size_t turn = 0; turn < order.size(); ++turn) {
        order[turn] = (static_cast<std::size_t>(round) * count + turn) % cases.size();
    }
    std::ranges::stable_partition(order, [&](std::size_t index) { return !searched[index]; });
    const Stopwatch clock;
    for (std::size_t turn = 0; turn < count && (turn == 0 || clock.seconds() < max_seconds); ++turn) {
        const std::size_t index = order[turn];
        const Labels labels = cases[index]->labels.value_or(Labels{});
        for (const Finding& finding : detector.detect(*cases[index])) {
            if (std::ssize(by_case[index]) < settings.per_scan && !labels.touch(finding.centre, label_margin_mm)) {
                by_case[index].push_back(finding);
            }
        }
    }
    // Earlier mistakes stay, behind the new ones, so that the network does not slide back into them.
    for (const HardNegative& old : sampler.hard_negatives()) {
        std::vector<Finding>& own = by_case[old.case_index];
        const auto same = [&](const Finding& f) { return length(f.centre - old.finding.centre) < same_place_mm; };
        if (std::ranges::none_of(own, same)) {
            own.push_back(old.finding);
        }
    }
    std::vector<HardNegative> pool;
    for (std::size_t rank = 0; std::cmp_less(rank, settings.kept_per_scan); ++rank) {
        for (std::size_t index = 0; index < cases.size(); ++index) {
            if (rank < by_case[index].size()) {
                pool.push_back({index, by_case[index][rank]});
            }
        }
    }
    return pool;
}

Validation validate(const Detector& detector, const CaseList& cases) {
    BySeries<std::vector<Finding>> findings;
    for (const Case* scan : cases) {
        findings[scan->id] = detector.detect(*scan);
    }
    const Matching matching = match_findings(findings, cases);
    return {matching.nodules.empty() ? std::nullopt : std::optional(cpm_of(matching)), threshold_at(matching, 1)};
}

}  // namespace nodulekit
