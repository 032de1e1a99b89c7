#include "nodulekit/pipeline/calibrate.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"
#include "nodulekit/detect/model.h"
#include "nodulekit/eval/froc.h"
#include "pipeline/results_tables.h"

namespace nodulekit {
namespace {

Matching pooled_matching(const CalibrateOptions& options) {
    const std::vector<std::string> series = read_series_list(options.series);
    BySeries<std::vector<Finding>> findings;
    for (const fs::path& path : options.findings) {
        for (const auto& [id, role] : model_roles_beside(path)) {
            if ((role == "training" || role == "donor") && std::ranges::contains(series, id)) {
                throw Error("{}: its model was trained on {}; calibrate on unseen scans", path.string(), id);
            }
        }
        BySeries<std::vector<Finding>> own = read_findings(path);
        findings.merge(own);
        if (!own.empty()) {
            throw Error("{}: {} is in an earlier table too", path.string(), own.begin()->first);
        }
    }
    const auto unmarked = std::ranges::find_if(series, [&](const std::string& id) { return !findings.contains(id); });
    if (unmarked != series.end()) {
        throw Error("{}: lists {}, which has no mark; is a fold missing?", options.series.string(), *unmarked);
    }
    return match_findings(findings, read_labels(options.annotations, options.excluded), series);
}

std::string reliability_table(const Matching& matching, const ModelInfo& calibrated) {
    constexpr std::array bounds{0.0, 0.01, 0.1, 0.5, 0.9, 1.0};
    std::string table = "  probability   marks   expected hits   hits\n";
    for (std::size_t bin = 1; bin < bounds.size(); ++bin) {
        int marks = 0;
        int hits = 0;
        double expected = 0;
        for (const ScoredMark& mark : matching.marks) {
            if (const double p = calibrated.calibrated(mark.probability);
                p > bounds.at(bin - 1) && p <= bounds.at(bin)) {
                ++marks;
                hits += mark.hit ? 1 : 0;
                expected += p;
            }
        }
        table += std::format("  {:4} to {:<4}  {:5}   {:13.1f}   {:4}\n", bounds.at(bin - 1), bounds.at(bin), marks,
                             expected, hits);
    }
    return table;
}

}  // namespace

std::string calibrate(const CalibrateOptions& options) {
    refuse_overwrite(options.out / model_info_file, options.common.force);
    Model model = Model::open(options.model);
    if (model.info.calibration) {
        throw UsageError("{}: is calibrated already; start from the model that `train` wrote", options.model.string());
    }
    const Matching matching = pooled_matching(options);
    if (matching.true_positives == 0 || matching.false_positives() == 0) {
        throw Error("the marks hold {} and {}; calibrating needs both", counted(matching.true_positives, "hit"),
                    counted(matching.false_positives(), "false positive"));
    }
    std::vector<Judgement> judgements;
    judgements.reserve(matching.marks.size());
    for (const ScoredMark& mark : matching.marks) {
        if (mark.probability < 0 || mark.probability > 1) {
            throw Error("a mark has a probability of {}, so it is not this model's", mark.probability);
        }
        judgements.push_back({finite_logit(mark.probability), mark.hit});
    }
    const Logistic curve = Logistic::fit(judgements);
    if (curve.slope <= 0) {
        throw Error("higher marks are no likelier to be nodules, so there is nothing to calibrate");
    }
    model.info.calibration = curve;
    const std::optional<double> threshold = threshold_at(matching, options.false_positives_per_scan);
    model.info.threshold = threshold ? model.info.calibrated(*threshold) : 0;
    model.save(options.out);
    const auto found =
        std::ranges::count_if(matching.nodules, [&](const NoduleOutcome& n) { return n.found_at(threshold); });
    return std::format(
        "logit = {:.3f} * logit {:+.3f}, from {} and {}.\n"
        "A threshold of {:.3f} finds {} of them, with at most {} false positives a scan.\n\n{}",
        curve.slope, curve.offset, counted(matching.series.size(), "scan"), counted(matching.nodules.size(), "nodule"),
        model.info.threshold, found, options.false_positives_per_scan, reliability_table(matching, model.info));
}

}  // namespace nodulekit
