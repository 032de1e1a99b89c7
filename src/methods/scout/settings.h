#pragma once

#include <vector>

#include "nodulekit/base/config.h"

namespace nodulekit::scout {

/// The first stage, which searches the whole lung.
struct ProposerSettings {
    explicit ProposerSettings(Config& config);

    double spacing_mm;
    /// At strides 2, 4 and 8.
    std::vector<int> widths;
    int crop;
    int batch;
    double max_tile_voxels;
};

/// The second stage, which takes a closer look at the first's best candidates.
struct RescorerSettings {
    explicit RescorerSettings(Config& config);

    double spacing_mm;
    /// At strides 2, 4, 8 and 16.
    std::vector<int> widths;
    int batch;
    int candidates;
    int views;
    /// Its share in the final logit.
    double weight;
};

}  // namespace nodulekit::scout
