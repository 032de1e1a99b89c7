#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct DetectOptions {
    std::vector<fs::path> inputs;
    fs::path out;
    /// Empty for the bundled model.
    fs::path model = {};
    /// "key=value" changes to the model's config, such as its tile size.
    std::vector<std::string> settings = {};
    /// Replaces the model's operating threshold.
    std::optional<double> threshold = std::nullopt;
    CommonOptions common = {};
};

struct ScanResult {
    std::string id;
    /// The most probable first, low scores included.
    std::vector<Finding> findings;
    /// For each finding, "left" or "right".
    std::vector<std::string> sides;
    double threshold = 0;
    std::vector<std::string> cautions;
    /// See `ModelInfo::role_of`.
    std::string model_role;

    [[nodiscard]] std::span<const Finding> over_threshold() const;
};

/// Searches each scan and writes `findings.csv`, `scans.csv` and a picture for each. Scans that the folder already
/// holds are not searched again. `report` sees each result as soon as it is known.
std::vector<Outcome> detect(const DetectOptions& options, const std::function<void(const ScanResult&)>& report = {});

}  // namespace nodulekit
