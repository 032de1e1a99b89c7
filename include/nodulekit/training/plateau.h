#pragma once

#include <vector>

#include "nodulekit/base/config.h"

namespace nodulekit {

/// Lowers the learning rate, and then ends the run, by the validation loss of each epoch so far.
struct Plateau {
    explicit Plateau(Config& config);

    /// A tenth for every `patience` epochs in a row without progress.
    [[nodiscard]] double rate_factor(const std::vector<double>& losses) const;
    [[nodiscard]] bool stalled(const std::vector<double>& losses) const;

    /// 0 turns all of this off.
    int epoch_steps;

    int patience;
    /// Progress is a loss that is lower than the best by this share of it.
    double min_change;
    int stop_epochs;
    /// The size of the fixed sample that the validation loss is taken on.
    int batches;
};

}  // namespace nodulekit
