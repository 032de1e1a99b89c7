#pragma once

#include "nn/network.h"
#include "nn/trainer.h"
#include "nodulekit/training/plateau.h"
#include "nodulekit/training/search.h"

/// Training on crops of scans, with mined hard negatives and validation by CPM.
namespace nodulekit::nn {

struct ScanTrainerSettings {
    explicit ScanTrainerSettings(Config& config);

    TrainerSettings loop;
    SamplerSettings sampler;
    MiningSettings mining;
    Plateau plateau;
    /// Whether a method may scale its crop and batch to the device and the time allowed.
    bool fit_batches;
    /// Which weights become the model: "best" by validation CPM, or "last".
    std::string keep;
};

void train_on_scans(const NetworkFactory& factory, const ScanTrainerSettings& settings, TrainingJob job);

}  // namespace nodulekit::nn
