#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/data/result.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

std::vector<std::string> export_names();
std::vector<std::string> default_exports();

struct DetectOptions {
    std::vector<fs::path> inputs;
    fs::path out;
    /// Empty for the bundled model.
    fs::path model = {};
    /// "key=value" changes to the model's config, such as its tile size.
    std::vector<std::string> settings = {};
    /// Replaces the model's operating threshold.
    std::optional<double> threshold = std::nullopt;
    /// Empty for the bundled outliner.
    fs::path outliner = {};
    /// Some of `export_names`.
    std::vector<std::string> exports = default_exports();
    CommonOptions common = {};
};

/// Searches each scan, measures its findings, and writes `findings.csv`, `scans.csv` and each scan's picture and
/// exports. Scans that the folder already holds are not searched again. `report` sees each result as soon as it is
/// known.
std::vector<Outcome> detect(
    const DetectOptions& options, const std::function<void(const ScanResult&)>& report = [](const ScanResult&) {});

}  // namespace nodulekit
