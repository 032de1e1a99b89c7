#include "nodulekit/pipeline/evaluate.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/text.h"
#include "pipeline/mistakes.h"
#include "pipeline/results_tables.h"
#include "pipeline/score_files.h"

namespace nodulekit {
namespace {

std::vector<double> plotted_rates() {
    constexpr int per_octave = 8;
    std::vector<double> rates;
    for (int step = -3 * per_octave; step <= 3 * per_octave; ++step) {
        rates.push_back(std::exp2(static_cast<double>(step) / per_octave));
    }
    return rates;
}

std::vector<std::string> warnings_for(const fs::path& path, const BySeries<std::vector<Finding>>& findings,
                                      const std::vector<std::string>& series) {
    std::vector<std::string> warnings;
    const std::set<std::string, std::less<>> listed(series.begin(), series.end());
    const auto unlisted =
        std::ranges::count_if(findings, [&](const auto& entry) { return !listed.contains(entry.first); });
    if (unlisted > 0) {
        warnings.push_back(
            std::format("{} of its {} series are not in the list, and are not scored", unlisted, findings.size()));
    }
    const std::vector<std::string> finished = finished_series_beside(path);
    const std::set<std::string> searched(finished.begin(), finished.end());
    const auto unmarked = std::ranges::count_if(
        series, [&](const std::string& id) { return !findings.contains(id) && !searched.contains(id); });
    if (unmarked > 0) {
        warnings.push_back(std::format(
            "{} of the {} listed series have no mark, so their nodules count as missed; is the list for another fold?",
            unmarked, series.size()));
    }
    const BySeries<std::string> roles = model_roles_beside(path);
    const auto count_role = [&](std::string_view role) {
        return std::ranges::count_if(
            roles, [&](const auto& entry) { return entry.second == role && listed.contains(entry.first); });
    };
    if (const auto trained = count_role("training") + count_role("donor"); trained > 0) {
        warnings.push_back(std::format("the model was trained on {} of the {} scored series, so the score is too high",
                                       trained, series.size()));
    }
    if (const auto validated = count_role("validation"); validated > 0) {
        warnings.push_back(
            std::format("{} of the {} scored series were the model's validation scans", validated, series.size()));
    }
    return warnings;
}

}  // namespace

std::vector<std::size_t> Score::cpm_places() const {
    std::vector<std::size_t> places;
    std::ranges::transform(cpm_rates, std::back_inserter(places), [&](double rate) {
        return static_cast<std::size_t>(std::ranges::find(rates, rate) - rates.begin());
    });
    return places;
}

Score score_of(std::string name, Matching matching, std::size_t bootstrap_samples, std::uint64_t seed) {
    Score score;
    score.name = std::move(name);
    score.matching = std::move(matching);
    score.cpm = cpm_of(score.matching);
    score.rates = plotted_rates();
    score.sensitivities = sensitivities_at(score.matching, score.rates);
    if (bootstrap_samples > 0) {
        score.intervals = bootstrap_froc(score.matching, score.rates, bootstrap_samples, seed);
    }
    return score;
}

std::vector<Score> evaluate(const EvaluateOptions& options) {
    if (!options.out.empty()) {
        refuse_to_overwrite_scores(options.out, options.common.force);
    }
    const fs::path mistakes = options.out / "mistakes.html";
    const fs::path roc = options.out / "roc.svg";
    const bool by_unit = !options.model.empty();
    if (by_unit && (options.scans.empty() || options.findings.size() != 1)) {
        throw UsageError("--model needs --scans, and the one table of findings that it made");
    }
    if (!by_unit && !options.scans.empty() && options.out.empty()) {
        throw UsageError("--scans needs --out");
    }
    const bool show_mistakes = !options.scans.empty() && !options.out.empty();
    if (show_mistakes) {
        refuse_overwrite(mistakes, options.common.force);
        refuse_overwrite(roc, options.common.force || !by_unit);
    }
    const std::vector<std::string> series = read_series_list(options.series);
    const BySeries<Labels> labels = read_labels(options.annotations, options.excluded);
    std::vector<Score> scores;
    for (const fs::path& path : options.findings) {
        const BySeries<std::vector<Finding>> findings = read_findings(path);
        Matching matching = match_findings(findings, labels, series);
        if (matching.nodules.empty()) {
            throw Error("{}: has no nodule in any of the {} series of {}, so there is no sensitivity to measure",
                        options.annotations.string(), series.size(), options.series.string());
        }
        Score& score = scores.emplace_back(
            score_of(path.string(), std::move(matching), options.bootstrap_samples, options.common.seed));
        score.warnings = warnings_for(path, findings, series);
        std::ranges::for_each(score.warnings,
                              [&](const std::string& text) { log::warning("{}: {}", score.name, text); });
    }
    if (by_unit) {
        const UnitScore& units =
            scores.front().units.emplace(score_units(options.model, options.scans, series, labels, options.common));
        if (!options.out.empty()) {
            write_file(roc, units.roc_svg());
        }
    }
    if (show_mistakes) {
        write_file(mistakes, draw_mistakes(scores, options.scans));
    }
    if (!options.out.empty()) {
        write_score_files(scores, options.out);
    }
    return scores;
}

}  // namespace nodulekit
