#pragma once

#include "nn/network.h"
#include "nn/optimizer.h"
#include "nodulekit/training/plateau.h"
#include "nodulekit/training/schedule.h"
#include "nodulekit/training/search.h"

namespace nodulekit::nn {

struct TrainerSettings {
    explicit TrainerSettings(Config& config);

    Schedule schedule;
    OptimizerSettings optimizer;
    SamplerSettings sampler;
    MiningSettings mining;
    Plateau plateau;
    /// Whether a method may scale its crop and batch to the device and the time allowed.
    bool fit_batches;
    /// Which weights become the model: "best" by validation CPM, or "last".
    std::string keep;
    /// Batches built ahead; -1 chooses.
    int prefetch;
    double checkpoint_seconds;
    int steps_per_metrics_row;
};

void train_network(const NetworkFactory& factory, const TrainerSettings& settings, TrainingJob job);

}  // namespace nodulekit::nn
