#include "nodulekit/pipeline/unit_scores.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/random.h"
#include "nodulekit/base/text.h"
#include "nodulekit/pipeline/sources.h"
#include "pipeline/models.h"

namespace nodulekit {
namespace {

/// Keeps every unit of the rarer class, and as many of the other, drawn at random.
void balance(std::vector<Judgement>& units, Random random) {
    const auto positives = static_cast<std::size_t>(std::ranges::count(units, true, &Judgement::truth));
    const std::size_t each = std::min(positives, units.size() - positives);
    std::array draws{Selection{each, units.size() - positives}, Selection{each, positives}};
    std::erase_if(units, [&](const Judgement& unit) { return !draws.at(unit.truth ? 1 : 0).takes_next(random); });
}

}  // namespace

UnitScore score_units(const fs::path& model, const std::vector<fs::path>& inputs,
                      const std::vector<std::string>& series, const BySeries<Labels>& labels,
                      const CommonOptions& common) {
    const ModelFolder folder(model, "scout");
    const std::unique_ptr<Detector> detector = folder.load_detector({}, common.compute);
    const std::set<std::string> listed(series.begin(), series.end());
    UnitScore score;
    std::vector<Judgement> units;
    std::size_t slices = 0;
    const auto judge = [&](const Case& scan) {
        const auto own = labels.find(scan.id);
        std::optional<UnitJudgements> judged =
            detector->judge_units(scan, own == labels.end() ? Labels{} : own->second);
        if (!judged) {
            throw UsageError("--model {}: its method does not work slice by slice, so FROC is its only measure",
                             model.string());
        }
        if (const std::string role = folder.model.info.role_of(scan.id); !role.empty()) {
            log::warning("{}: was one of the model's {} scans", scan.id, role);
        }
        // Thinned as they come, since a scan has millions of windows. No class that a balance could need is lost.
        Random random{common.seed, stable_hash(scan.id)};
        std::ranges::copy_if(judged->units, std::back_inserter(units), [&](const Judgement& unit) {
            return unit.truth || !judged->balanced || random.chance(0.02);
        });
        slices += judged->slices;
        score.judged = std::move(*judged);
        const Stopwatch clock;
        std::ignore = detector->detect(scan);
        score.seconds += clock.seconds();
        ++score.scans;
    };
    visit_scans(inputs, [&](const std::string& id) { return listed.contains(id); }, judge);
    if (score.scans < listed.size()) {
        throw Error("--scans holds {} of the {} listed series; --model needs them all", score.scans, listed.size());
    }
    if (score.judged.balanced) {
        balance(units, {common.seed});
    }
    score.judged.units = std::move(units);
    score.judged.slices = slices;
    if (score.count(true) == 0 || score.count(false) == 0) {
        throw Error("these scans lack units of one class, so there is nothing to measure ({})", score.judged.unit);
    }
    return score;
}

std::size_t UnitScore::count(bool truth) const {
    return static_cast<std::size_t>(std::ranges::count(judged.units, truth, &Judgement::truth));
}

std::vector<std::pair<std::string, double>> UnitScore::measures() const {
    const Confusion counts(judged.units, judged.threshold);
    return {{"accuracy", counts.accuracy()},
            {"sensitivity", counts.sensitivity()},
            {"specificity", counts.specificity()},
            {"precision", counts.precision()},
            {"f1", counts.f1()},
            {"auc", RocCurve(judged.units).area}};
}

std::string UnitScore::text() const {
    std::string lines =
        std::format("\nUnit: {}.\n{} with a nodule and {} without{}, in {}; a score over {:.3g} is a yes.\n\n",
                    judged.unit, count(true), count(false), judged.balanced ? " (drawn at random)" : "",
                    counted(scans, "scan"), judged.threshold);
    for (const auto& [name, value] : measures()) {
        lines += std::format("  {:>11}   {:.4f}\n", name, value);
    }
    return lines + std::format("\n  {:.4f} s a slice, over {}\n", seconds_per_slice(), judged.slices);
}

std::string UnitScore::roc_svg() const {
    return plot_rocs(std::format("ROC on {} units with a nodule and {} without", count(true), count(false)),
                     {{"the model", RocCurve(judged.units)}});
}

}  // namespace nodulekit
