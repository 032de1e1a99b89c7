#include "pipeline/study_tables.h"

#include <format>

#include "nodulekit/base/parallel.h"
#include "nodulekit/base/random.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/eval/interval.h"
#include "pipeline/text_table.h"

namespace nodulekit {
namespace {

constexpr std::size_t bootstrap_samples = 1000;
constexpr std::array measure_names{"accuracy", "sensitivity", "specificity", "auc"};

using Measures = std::array<double, measure_names.size()>;
/// Each patient's places among the regions.
using Patients = std::vector<std::vector<std::size_t>>;

Patients patients_of(const std::vector<Region>& regions) {
    std::map<std::uint32_t, std::vector<std::size_t>> groups;
    for (std::size_t i = 0; i < regions.size(); ++i) {
        groups[regions[i].patient_group].push_back(i);
    }
    Patients patients;
    std::ranges::transform(groups, std::back_inserter(patients), [](const auto& entry) { return entry.second; });
    return patients;
}

Measures measures_of(const std::vector<Judgement>& judgements) {
    const Confusion counts(judgements, 0.5);
    return {counts.accuracy(), counts.sensitivity(), counts.specificity(), RocCurve(judgements).area};
}

std::vector<Judgement> resampled(const std::vector<Judgement>& judgements, const Patients& patients, Random random) {
    std::vector<Judgement> drawn;
    // A sample that lacks a class has no ROC curve.
    while (std::ranges::adjacent_find(drawn, std::not_equal_to{}, &Judgement::truth) == drawn.end()) {
        drawn.clear();
        for (std::size_t draw = 0; draw < patients.size(); ++draw) {
            std::ranges::for_each(random.pick(patients), [&](std::size_t i) { drawn.push_back(judgements[i]); });
        }
    }
    return drawn;
}

struct RowScore {
    RowScore(const StudyRow& row, const std::vector<Region>& regions, const Patients& patients, std::uint64_t seed) {
        std::ranges::transform(row.probabilities, regions, std::back_inserter(judgements),
                               [](double p, const Region& region) { return Judgement{p, region.malignant}; });
        measures = measures_of(judgements);
        samples.fill(std::vector<double>(bootstrap_samples));
        parallel_for(bootstrap_samples, [&](std::size_t sample) {
            const Measures drawn = measures_of(resampled(judgements, patients, {seed, sample}));
            for (std::size_t i = 0; i < drawn.size(); ++i) {
                samples.at(i)[sample] = drawn.at(i);
            }
        });
    }

    /// Every row draws the same patients, so the samples come in pairs.
    [[nodiscard]] std::string auc_over(const RowScore& other) const {
        std::vector<double> gains;
        std::ranges::transform(samples.back(), other.samples.back(), std::back_inserter(gains), std::minus{});
        return percent_with_interval(measures.back() - other.measures.back(), middle_95_percent(gains));
    }

    std::vector<Judgement> judgements;
    Measures measures{};
    std::array<std::vector<double>, measure_names.size()> samples;
};

}  // namespace

std::string write_study(const std::vector<StudyTable>& tables, const std::vector<Region>& regions, int folds,
                        std::uint64_t seed, const fs::path& folder) {
    const Patients patients = patients_of(regions);
    const std::string protocol = std::format(
        "In percent, pooled over {} folds by patient: {} of {}, {} of them malignant{}. 95% intervals from {} "
        "bootstrap "
        "samples of the patients.",
        folds, counted(regions.size(), "region"), counted(patients.size(), "patient"),
        std::ranges::count(regions, true, &Region::malignant),
        regions.front().series.empty() ? "" : " by radiologists' ratings, not by pathology", bootstrap_samples);
    std::string csv = "table,config";
    std::ranges::for_each(measure_names, [&](const char* name) { csv += std::format(",{0},{0}_low,{0}_high", name); });
    csv += ",training_s\n";
    std::vector<std::string> markdown;
    std::vector<std::string> latex;
    for (const StudyTable& table : tables) {
        TextTable text{
            std::format("{}. {}", table.name, protocol),
            {{"config", "accuracy", "sensitivity", "specificity", "AUC", "AUC over the first row's", "training, s"}}};
        std::vector<std::pair<std::string, RocCurve>> curves;
        const RowScore first(table.rows.front(), regions, patients, seed);
        for (const StudyRow& row : table.rows) {
            const RowScore score = curves.empty() ? first : RowScore(row, regions, patients, seed);
            std::vector<std::string>& cells = text.rows.emplace_back(1, row.name);
            csv += std::format("{},{}", csv_cell(table.name), csv_cell(row.name));
            for (std::size_t i = 0; i < measure_names.size(); ++i) {
                const Interval interval = middle_95_percent(score.samples.at(i));
                cells.push_back(percent_with_interval(score.measures.at(i), interval));
                csv += std::format(",{:.6f},{:.6f},{:.6f}", score.measures.at(i), interval.low, interval.high);
            }
            cells.push_back(&row == &table.rows.front() ? "" : score.auc_over(first));
            cells.push_back(std::format("{:.0f}", row.training_s));
            csv += std::format(",{:.1f}\n", row.training_s);
            curves.emplace_back(row.name, score.judgements);
        }
        write_file(folder / std::format("roc-{}.svg", file_name_for(table.name)), plot_rocs(table.name, curves));
        markdown.push_back(text.as_markdown());
        latex.push_back(text.as_latex());
    }
    write_file(folder / "tables.csv", csv);
    write_file(folder / "tables.tex", join(latex, "\n"));
    write_file(folder / "tables.md", join(markdown, "\n"));
    return join(markdown, "\n");
}

}  // namespace nodulekit
