#pragma once

#include <vector>

#include "nodulekit/eval/froc.h"
#include "nodulekit/pipeline/unit_scores.h"

namespace nodulekit {

struct EvaluateOptions {
    std::vector<fs::path> findings;
    fs::path annotations;
    fs::path excluded = {};
    fs::path series;
    /// Empty writes no file.
    fs::path out = {};
    /// Scans or trees of them. With these, `out` also gets `mistakes.html`.
    std::vector<fs::path> scans = {};
    /// The 2D model that made the findings. With `scans`, its paper's own measures are taken too.
    fs::path model = {};
    std::size_t bootstrap_samples = 1000;
    CommonOptions common = {};
};

/// The FROC of one findings file.
struct Score {
    std::string name;
    Matching matching;
    double cpm = 0;
    /// The seven of `cpm_rates`, and more between them for the plot.
    std::vector<double> rates;
    std::vector<double> sensitivities;
    std::optional<FrocIntervals> intervals;
    /// Whatever makes the score misleading. They are logged as well.
    std::vector<std::string> warnings;
    std::optional<UnitScore> units;

    /// Where the seven of `cpm_rates` lie among `rates`.
    [[nodiscard]] std::vector<std::size_t> cpm_places() const;
};

/// The matching has at least one nodule. With no samples there are no intervals.
Score score_of(std::string name, Matching matching, std::size_t bootstrap_samples, std::uint64_t seed);

/// With `out`, writes `scores.json`, `froc.csv`, `froc.svg` and `nodules.csv` there.
std::vector<Score> evaluate(const EvaluateOptions& options);

/// One object: the first file's score at the top level, and with several files all of them under `files`.
std::string scores_as_json(const std::vector<Score>& scores);
std::string scores_as_text(const std::vector<Score>& scores);

}  // namespace nodulekit
