#include "pipeline/score_files.h"

#include <format>

#include "base/json.h"
#include "nodulekit/base/plot.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr std::size_t most_listed_misses = 10;

Json score_json(const Score& score) {
    const Matching& matching = score.matching;
    Json json{{"file", score.name},
              {"cpm", score.cpm},
              {"false_positives_per_scan", cpm_rates},
              {"scans", matching.nodules_per_scan.size()},
              {"nodules", matching.nodules.size()},
              {"marks_kept", matching.marks_kept},
              {"true_positives", matching.true_positives},
              {"false_positives", matching.false_positives()},
              {"false_negatives", matching.false_negatives()},
              {"ignored_excluded", matching.ignored_excluded},
              {"ignored_duplicate", matching.ignored_duplicates},
              {"warnings", score.warnings},
              {"missed", Json::array()}};
    for (const std::size_t place : score.cpm_places()) {
        json["sensitivities"].push_back(score.sensitivities[place]);
        if (score.intervals) {
            const Interval& interval = score.intervals->sensitivities[place];
            json["sensitivity_intervals"].push_back({interval.low, interval.high});
            json["cpm_interval"] = {score.intervals->cpm.low, score.intervals->cpm.high};
        }
    }
    for (const auto& [series, nodule, probability] : matching.nodules) {
        if (!probability) {
            json["missed"].push_back({{"seriesuid", series},
                                      {"coordX", nodule.centre.x},
                                      {"coordY", nodule.centre.y},
                                      {"coordZ", nodule.centre.z},
                                      {"diameter_mm", nodule.diameter_mm}});
        }
    }
    return json;
}

Json units_json(const UnitScore& score) {
    Json json{{"unit", score.judged.unit},      {"threshold", score.judged.threshold},
              {"positives", score.count(true)}, {"negatives", score.count(false)},
              {"slices", score.judged.slices},  {"seconds_per_slice", score.seconds_per_slice()}};
    for (const auto& [name, value] : score.measures()) {
        json[name] = value;
    }
    return json;
}

std::string missed_text(const Matching& matching) {
    std::string text;
    std::size_t listed = 0;
    for (const auto& [series, nodule, probability] : matching.nodules) {
        if (!probability && listed++ < most_listed_misses) {
            text += std::format("  missed: {:.1f} mm at ({:.1f}, {:.1f}, {:.1f}) in {}\n", nodule.diameter_mm,
                                nodule.centre.x, nodule.centre.y, nodule.centre.z, printable(series));
        }
    }
    return listed > most_listed_misses
               ? text + std::format("  and {} more; --json and --out list them all\n", listed - most_listed_misses)
               : text;
}

std::string score_text(const Score& score) {
    const Matching& matching = score.matching;
    const auto interval_text = [](const Interval& interval) {
        return std::format("   {:.3f} to {:.3f}", interval.low, interval.high);
    };
    std::string text =
        std::format("{}: {}, {}\n\n  FP/scan   sensitivity{}\n", printable(score.name),
                    counted(matching.nodules_per_scan.size(), "scan"), counted(matching.nodules.size(), "nodule"),
                    score.intervals ? "   95% interval" : "");
    for (const std::size_t place : score.cpm_places()) {
        text += std::format("  {:>7}   {:>11.3f}{}\n", score.rates[place], score.sensitivities[place],
                            score.intervals ? interval_text(score.intervals->sensitivities[place]) : "");
    }
    text += std::format("      CPM   {:>11.3f}{}\n\n", score.cpm,
                        score.intervals ? interval_text(score.intervals->cpm) : "");
    text += std::format("  {} found, {} missed, {}; ignored: {} on excluded findings, {} on nodules already hit\n",
                        matching.true_positives, matching.false_negatives(),
                        counted(matching.false_positives(), "false positive"), matching.ignored_excluded,
                        matching.ignored_duplicates);
    return text + missed_text(matching) + (score.units ? score.units->text() : "");
}

std::string froc_table(const std::vector<Score>& scores) {
    std::string text = "file,false_positives_per_scan,sensitivity,low,high\n";
    for (const Score& score : scores) {
        for (std::size_t i = 0; i < score.rates.size(); ++i) {
            text += std::format("{},{:.6g},{:.6f},", csv_cell(score.name), score.rates[i], score.sensitivities[i]);
            const std::optional<FrocIntervals>& intervals = score.intervals;
            text += intervals ? std::format("{:.6f},{:.6f}\n", intervals->sensitivities[i].low,
                                            intervals->sensitivities[i].high)
                              : ",\n";
        }
    }
    return text;
}

std::string froc_plot(const std::vector<Score>& scores) {
    std::vector<Curve> curves;
    for (const Score& score : scores) {
        Curve& curve = curves.emplace_back(
            Curve{std::format("CPM {:.3f}  {}", score.cpm, score.name), score.rates, score.sensitivities});
        if (score.intervals) {
            std::ranges::transform(score.intervals->sensitivities, std::back_inserter(curve.low), &Interval::low);
            std::ranges::transform(score.intervals->sensitivities, std::back_inserter(curve.high), &Interval::high);
        }
    }
    const Matching& any = scores.front().matching;
    return plot_svg(std::format("FROC on {} with {}", counted(any.nodules_per_scan.size(), "scan"),
                                counted(any.nodules.size(), "nodule")),
                    {"false positives per scan", {cpm_rates.begin(), cpm_rates.end()}, true},
                    {"sensitivity", ticks_up_to(1)}, curves);
}

/// Every nodule with its best mark's probability, or only the missed ones.
std::string nodule_table(const std::vector<Score>& scores, bool missed_only) {
    std::string text = std::format("{},{}file\n", annotations_header, missed_only ? "" : "probability,");
    for (const Score& score : scores) {
        for (const auto& [series, nodule, probability] : score.matching.nodules) {
            if (!missed_only || !probability) {
                const std::string best = probability ? std::format("{},", *probability) : ",";
                text += std::format("{},{}{}\n", annotation_row(series, nodule), missed_only ? "" : best,
                                    csv_cell(score.name));
            }
        }
    }
    return text;
}

using Scores = std::vector<Score>;

constexpr std::array<std::pair<const char*, std::string (*)(const Scores&)>, 5> score_files{{
    {"froc.csv", froc_table},
    {"froc.svg", froc_plot},
    {"nodules.csv", [](const Scores& scores) { return nodule_table(scores, false); }},
    {"missed.csv", [](const Scores& scores) { return nodule_table(scores, true); }},
    {"scores.json", scores_as_json},
}};

}  // namespace

std::string scores_as_json(const std::vector<Score>& scores) {
    Json json = score_json(scores.front());
    if (const std::optional<UnitScore>& units = scores.front().units) {
        json["units"] = units_json(*units);
    }
    if (scores.size() > 1) {
        std::ranges::transform(scores, std::back_inserter(json["files"]), score_json);
    }
    return to_text(json, 2) + "\n";
}

std::string scores_as_text(const std::vector<Score>& scores) {
    std::vector<std::string> parts;
    std::ranges::transform(scores, std::back_inserter(parts), score_text);
    return join(parts, "\n");
}

void refuse_to_overwrite_scores(const fs::path& folder, bool force) {
    for (const auto& file : score_files) {
        refuse_overwrite(folder / file.first, force);
    }
}

void write_score_files(const std::vector<Score>& scores, const fs::path& folder) {
    for (const auto& [name, render] : score_files) {
        write_file(folder / name, render(scores));
    }
}

}  // namespace nodulekit
