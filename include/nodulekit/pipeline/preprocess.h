#pragma once

#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct PreprocessOptions {
    std::vector<fs::path> inputs;
    fs::path out;
    /// Left empty, the tables of a LUNA16 or phantom folder are used.
    fs::path annotations = {};
    fs::path excluded = {};
    /// How many LIDC readers must have outlined a nodule.
    int agreement = 3;
    /// Resamples finer axes to this spacing, for a smaller cache. 0 keeps the scan's own voxels.
    double spacing_mm = 0;
    bool pictures = false;
    CommonOptions common = {};
};

/// Writes a prepared case for each scan, several at a time. Cases that are up to date are left alone.
std::vector<Outcome> preprocess(const PreprocessOptions& options);

/// The N of the nearest folder named subsetN above a file.
std::optional<int> luna16_subset_of(const fs::path& path);

}  // namespace nodulekit
