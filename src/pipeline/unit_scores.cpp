#include "nodulekit/pipeline/unit_scores.h"

#include <set>

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/plot.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/random.h"
#include "nodulekit/base/text.h"
#include "nodulekit/pipeline/sources.h"
#include "pipeline/models.h"

namespace nodulekit {
namespace {

std::vector<std::pair<std::string, double>> measures_of(const UnitScore& score) {
    const Confusion counts(score.judged.units, score.judged.threshold);
    return {{"accuracy", counts.accuracy()},
            {"sensitivity", counts.sensitivity()},
            {"specificity", counts.specificity()},
            {"precision", counts.precision()},
            {"f1", counts.f1()},
            {"auc", RocCurve(score.judged.units).area}};
}

std::size_t count_of(const UnitScore& score, bool truth) {
    return static_cast<std::size_t>(std::ranges::count(score.judged.units, truth, &Judgement::truth));
}

double seconds_per_slice(const UnitScore& score) { return score.seconds / static_cast<double>(score.judged.slices); }

/// Keeps every unit of the rarer class, and as many of the other, drawn at random.
void balance(std::vector<Judgement>& units, Random random) {
    const auto positives = static_cast<std::size_t>(std::ranges::count(units, true, &Judgement::truth));
    const std::size_t each = std::min(positives, units.size() - positives);
    std::array<std::size_t, 2> left{units.size() - positives, positives};
    std::array<std::size_t, 2> wanted{each, each};
    std::erase_if(units, [&](const Judgement& unit) {
        const std::size_t kind = unit.truth ? 1 : 0;
        const bool kept = random.below(left.at(kind)--) < wanted.at(kind);
        wanted.at(kind) -= kept ? 1 : 0;
        return !kept;
    });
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
    if (count_of(score, true) == 0 || count_of(score, false) == 0) {
        throw Error("these scans lack units of one class, so there is nothing to measure ({})", score.judged.unit);
    }
    return score;
}

std::string UnitScore::text() const {
    std::string lines =
        std::format("\nUnit: {}.\n{} with a nodule and {} without{}, in {}; a score over {:.3g} is a yes.\n\n",
                    judged.unit, count_of(*this, true), count_of(*this, false),
                    judged.balanced ? " (drawn at random)" : "", counted(scans, "scan"), judged.threshold);
    for (const auto& [name, value] : measures_of(*this)) {
        lines += std::format("  {:>11}   {:.4f}\n", name, value);
    }
    return lines + std::format("\n  {:.4f} s a slice, over {}\n", seconds_per_slice(*this), judged.slices);
}

std::string UnitScore::json() const {
    Json json{{"unit", judged.unit},
              {"threshold", judged.threshold},
              {"positives", count_of(*this, true)},
              {"negatives", count_of(*this, false)},
              {"slices", judged.slices},
              {"seconds_per_slice", seconds_per_slice(*this)}};
    for (const auto& [name, value] : measures_of(*this)) {
        json[name] = value;
    }
    return to_text(json);
}

std::string UnitScore::roc_svg() const {
    const RocCurve roc(judged.units);
    return plot_svg(
        std::format("ROC on {} units with a nodule and {} without", count_of(*this, true), count_of(*this, false)),
        {"1 - specificity", ticks_up_to(1)}, {"sensitivity", ticks_up_to(1)},
        {{std::format("AUC {:.3f}", roc.area), roc.false_positive_rates, roc.sensitivities}});
}

}  // namespace nodulekit
