#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nodulekit/base/tensor_file.h"
#include "nodulekit/sampling/sampler.h"
#include "nodulekit/training/schedule.h"

namespace nodulekit {

/// The steps since the row before.
struct MetricsRow {
    Moment moment;
    double learning_rate = 0;
    long steps = 0;
    std::map<std::string, double> loss_sums;
    /// -1 where there was no validation.
    double validation_cpm = -1;

    [[nodiscard]] double mean_loss() const;
};

/// All of a run's state that is not tensors.
struct RunState {
    std::map<std::string, std::string> identity;
    Moment now;
    Moment last_validation;
    Moment last_mining;
    int mining_round = 0;
    double best_cpm = -1;
    std::vector<MetricsRow> metrics;
    /// One for each epoch, where a `Plateau` is watched.
    std::vector<double> validation_losses;
};

struct Checkpoint {
    RunState run;
    std::vector<HardNegative> hard_negatives;
    StoredTensors tensors;

    static Checkpoint open(const fs::path& path, std::size_t case_count);
    void save(const fs::path& path) const;
};

/// Refuses to go on from a run with other data or settings. Only its length, its learning rate and how it is run may
/// change.
void require_same_run(const std::map<std::string, std::string>& stored,
                      const std::map<std::string, std::string>& wanted);

/// `metrics.csv` and `loss.svg`.
void write_metrics(const std::vector<MetricsRow>& rows, const fs::path& folder);

}  // namespace nodulekit
