#pragma once

#include "nodulekit/data/measurement.h"

namespace nodulekit {

/// A finding with what a person needs to look it up.
struct ReportedFinding : Finding {
    bool in_left_lung = false;
    /// See `Case::slice_number_at`.
    int slice = 0;
    /// Filled for findings over the threshold.
    Measurement measurement = {};

    [[nodiscard]] std::string_view lung() const { return in_left_lung ? "left" : "right"; }
};

/// What `detect` made of one scan.
struct ScanResult {
    std::string id;
    /// The most probable first, low scores included.
    std::vector<ReportedFinding> findings;
    double threshold = 0;
    std::vector<std::string> cautions;
    /// See `ModelInfo::role_of`.
    std::string model_role;

    [[nodiscard]] std::span<const ReportedFinding> over_threshold() const {
        return {findings.begin(),
                std::ranges::find_if(findings, [&](const Finding& f) { return f.probability < threshold; })};
    }
};

/// All that an export is made from.
struct MeasuredScan {
    const Case& scan;
    const ScanResult& result;
    /// One for each finding over the threshold.
    std::span<const Outline> outlines;
    /// As many, where the detector segments as well.
    const std::vector<Mask>* detector_masks = nullptr;
};

}  // namespace nodulekit
