#include "pipeline/comparison.h"

#include <format>

#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "pipeline/text_table.h"

namespace nodulekit {
namespace {

constexpr std::array size_bounds_mm{0.0, 6.0, 10.0, 20.0, 500.0};

const FrocIntervals& intervals_of(const Score& score) {
    return score.intervals.value();  // NOLINT(bugprone-unchecked-optional-access): the caller's promise.
}

TextTable sensitivity_table(const std::vector<Score>& scores, const std::string& protocol) {
    TextTable table{"Sensitivity in percent, by false positives per scan. " + protocol,
                    {{"config", "1/8", "1/4", "1/2", "1", "2", "4", "8", "CPM"}}};
    for (const Score& score : scores) {
        std::vector<std::string>& row = table.rows.emplace_back(1, score.name);
        for (const std::size_t place : score.cpm_places()) {
            row.push_back(percent_with_interval(score.sensitivities[place], intervals_of(score).sensitivities[place]));
        }
        row.push_back(percent_with_interval(score.cpm, intervals_of(score).cpm));
    }
    return table;
}

TextTable size_table(const std::vector<Score>& scores, const std::string& protocol) {
    TextTable table{"Nodules found at one false positive per scan, by diameter. " + protocol,
                    {{"config", "under 6 mm", "6 to 10 mm", "10 to 20 mm", "20 mm and over"}}};
    for (const Score& score : scores) {
        const std::optional<double> threshold = threshold_at(score.matching, 1);
        std::vector<std::string>& row = table.rows.emplace_back(1, score.name);
        for (std::size_t bin = 1; bin < size_bounds_mm.size(); ++bin) {
            int all = 0;
            int found = 0;
            for (const NoduleOutcome& outcome : score.matching.nodules) {
                const double diameter_mm = 2 * outcome.nodule.radius_mm();
                if (diameter_mm >= size_bounds_mm.at(bin - 1) && diameter_mm < size_bounds_mm.at(bin)) {
                    ++all;
                    found += outcome.found_at(threshold) ? 1 : 0;
                }
            }
            row.push_back(std::format("{} of {}", found, all));
        }
    }
    return table;
}

TextTable difference_table(const std::vector<Score>& scores, const std::string& protocol) {
    TextTable table{
        "Differences in CPM, by a paired bootstrap test: two-sided, and not corrected for the number of pairs. " +
            protocol,
        {{"config", "against", "difference in points", "p"}}};
    for (std::size_t b = 0; b < scores.size(); ++b) {
        for (std::size_t a = b + 1; a < scores.size(); ++a) {
            const PairedTest test = compare_cpms(intervals_of(scores[a]), intervals_of(scores[b]));
            table.rows.push_back({scores[a].name, scores[b].name,
                                  percent_with_interval(scores[a].cpm - scores[b].cpm, test.difference),
                                  std::format("{:.3f}", test.p_value)});
        }
    }
    return table;
}

std::string as_csv(const std::vector<Score>& scores, const std::string& protocol) {
    std::string text = "config,cpm,cpm_low,cpm_high";
    std::ranges::for_each(cpm_rates, [&](double rate) { text += std::format(",sensitivity_{}", rate); });
    text += ",scans,nodules,protocol\n";
    for (const Score& score : scores) {
        const Interval& interval = intervals_of(score).cpm;
        text += std::format("{},{:.6f},{:.6f},{:.6f}", csv_cell(score.name), score.cpm, interval.low, interval.high);
        for (const std::size_t place : score.cpm_places()) {
            text += std::format(",{:.6f}", score.sensitivities[place]);
        }
        text +=
            std::format(",{},{},{}\n", score.matching.series.size(), score.matching.nodules.size(), csv_cell(protocol));
    }
    return text;
}

}  // namespace

void refuse_to_overwrite_comparison(const fs::path& folder, bool force) {
    for (const char* name : {"table.csv", "table.md", "table.tex"}) {
        refuse_overwrite(folder / name, force);
    }
}

std::string write_comparison(const std::vector<Score>& scores, const std::string& protocol, const fs::path& folder) {
    std::vector<std::string> markdown;
    std::vector<std::string> latex;
    for (const auto make : {sensitivity_table, size_table, difference_table}) {
        if (const TextTable table = make(scores, protocol); table.rows.size() > 1) {
            markdown.push_back(table.as_markdown());
            latex.push_back(table.as_latex());
        }
    }
    write_file(folder / "table.tex", join(latex, "\n"));
    write_file(folder / "table.md", join(markdown, "\n"));
    write_file(folder / "table.csv", as_csv(scores, protocol));
    return join(markdown, "\n");
}

}  // namespace nodulekit
