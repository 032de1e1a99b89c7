#pragma once

#include <limits>

#include "nodulekit/detect/detector.h"
#include "nodulekit/sampling/sampler.h"

/// What the trainer does with whole scans.
namespace nodulekit {

struct MiningSettings {
    explicit MiningSettings(Config& config);

    int rounds;
    int per_scan;
    int kept_per_scan;
    int scans_per_round;
};

/// The sampler's pool with this round's worst false positives added, in the order that `set_hard_negatives` wants.
/// Scans that have never been searched go first, and no further one is begun after `max_seconds`.
std::vector<HardNegative> mine_hard_negatives(const Detector& detector, const Sampler& sampler,
                                              const MiningSettings& settings, int round,
                                              double max_seconds = std::numeric_limits<double>::infinity());

struct Validation {
    /// Absent where the scans hold no nodule.
    std::optional<double> cpm;
    /// For one false positive per scan.
    std::optional<double> threshold;
};

Validation validate(const Detector& detector, const CaseList& cases);

}  // namespace nodulekit
