#pragma once

#include "nodulekit/tasks/classifier.h"

/// What `classify compare` writes.
namespace nodulekit {

/// A variant's answer for each region, from the fold that left its patient out.
struct StudyRow {
    std::string name;
    std::vector<double> probabilities;
    /// The mean over the folds.
    double training_s = 0;
};

struct StudyTable {
    std::string name;
    std::vector<StudyRow> rows = {};
};

/// `tables.md`, `tables.tex`, `tables.csv`, and `roc-TABLE.svg` for each. Returns the Markdown.
std::string write_study(const std::vector<StudyTable>& tables, const std::vector<Region>& regions, int folds,
                        std::uint64_t seed, const fs::path& folder);

}  // namespace nodulekit
