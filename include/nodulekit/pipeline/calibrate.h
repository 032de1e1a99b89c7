#pragma once

#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct CalibrateOptions {
    /// Marks on unseen scans: the model's own, or those of the folds of a cross-validation of its recipe. They are
    /// pooled.
    std::vector<fs::path> findings;
    fs::path annotations;
    fs::path excluded = {};
    fs::path series;
    fs::path model;
    fs::path out;
    double false_positives_per_scan = 1;
    CommonOptions common = {};
};

/// Writes a copy of the model whose probabilities are calibrated and whose threshold gives that many false positives.
/// Returns a summary.
std::string calibrate(const CalibrateOptions& options);

}  // namespace nodulekit
