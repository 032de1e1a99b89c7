#pragma once

#include <string>

#include "nodulekit/base/config.h"

namespace nodulekit {

/// How far a run has come.
struct Moment {
    long step = 0;
    double seconds = 0;
};

/// Everything that happens "at some point of the run" is placed by the share of the run that is done, so the schedule
/// fits itself to whichever bound comes first.
struct Schedule {
    explicit Schedule(Config& config);

    [[nodiscard]] double share_done(const Moment& now) const;
    [[nodiscard]] double learning_rate(const Moment& now) const;
    [[nodiscard]] bool validation_due(const Moment& last, const Moment& now) const;
    [[nodiscard]] bool mining_due(const Moment& last, const Moment& now, int rounds) const;

    /// 0 lifts a bound.
    int max_steps;
    double max_minutes;
    double peak_learning_rate;
    std::string decay;
    /// Where a decay in steps divides the rate by ten.
    std::vector<int> decay_percents;
    double warmup_share;
    int validations;
    /// Searching whole scans is dear, so a short run validates and mines less often.
    int min_steps_between_searches;
};

}  // namespace nodulekit
