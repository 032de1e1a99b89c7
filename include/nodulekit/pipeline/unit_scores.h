#pragma once

#include "nodulekit/data/tables.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

/// What the 2D papers measure: a yes or no for each window or slice.
struct UnitScore {
    UnitJudgements judged;
    std::size_t scans = 0;
    /// Of `detect`'s search alone.
    double seconds = 0;

    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::size_t count(bool truth) const;
    [[nodiscard]] std::vector<std::pair<std::string, double>> measures() const;
    [[nodiscard]] double seconds_per_slice() const { return seconds / static_cast<double>(judged.slices); }
    [[nodiscard]] std::string roc_svg() const;
};

/// Runs the model on the listed scans under `inputs`. Refuses a model that does not work slice by slice.
UnitScore score_units(const fs::path& model, const std::vector<fs::path>& inputs,
                      const std::vector<std::string>& series, const BySeries<Labels>& labels,
                      const CommonOptions& common);

}  // namespace nodulekit
