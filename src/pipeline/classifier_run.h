#pragma once

#include "nodulekit/detect/model.h"
#include "pipeline/regions.h"

/// What `classify train`, `predict` and `compare` share.
namespace nodulekit {

/// A config, read in full. Refuses an unknown key.
struct ClassifierPlan {
    explicit ClassifierPlan(Config given);

    /// With its defaults filled in.
    Config config;
    RegionShape shape;
    ClassifierMethod method;
};

void train_on_regions(const ClassifierPlan& plan, const RegionList& regions, const fs::path& out, bool resume,
                      const CommonOptions& common);

struct LoadedClassifier {
    LoadedClassifier(const fs::path& folder, const Compute& compute);

    Model model;
    RegionShape shape;
    Classifier classify;
};

}  // namespace nodulekit
