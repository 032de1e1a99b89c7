#pragma once

#include "nodulekit/detect/method.h"
#include "nodulekit/pipeline/common.h"
#include "pipeline/donors.h"

/// What `train` and `crossval` both start from.
namespace nodulekit {

/// A config, read in full. Refuses an unknown key.
struct TrainingPlan {
    explicit TrainingPlan(Config& config)
        : method(make_method(config)), split(config), donors(config), start_from(config.text("train.start_from", "")) {
        config.reject_unread_keys();
    }

    std::unique_ptr<Method> method;
    SplitSettings split;
    DonorSettings donors;
    /// A model to fine-tune; empty for none.
    fs::path start_from;
};

struct TrainingCases {
    fs::path folder;
    std::vector<Case> cases;
};

/// The labelled cases under `data`. Raw scans are first prepared into `out/cases`.
TrainingCases load_training_cases(const fs::path& data, const fs::path& out, const CommonOptions& common);

/// Counts, and a hash of the ids, grids and labels.
std::string describe(const CaseList& cases);

}  // namespace nodulekit
