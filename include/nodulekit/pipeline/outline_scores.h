#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/measurement.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct OutlineScoreOptions {
    fs::path crops;
    /// Only the crops of this LUNA16 subset; -1 takes all.
    int subset = -1;
    /// If given, only the crops of these scans count, and each is outlined in its whole scan.
    std::vector<fs::path> scans = {};
    /// Empty for the bundled outliner.
    fs::path outliner = {};
    CommonOptions common = {};
};

/// One nodule, as the outliner and as the readers drew it.
struct OutlineScore {
    std::string series;
    double dice = 0;
    Measurement ours;
    Measurement readers;
    bool texture_is_rated = false;
};

/// The outliner is told each nodule's centre, and not its size.
std::vector<OutlineScore> score_outlines(const OutlineScoreOptions& options);

std::string outline_scores_as_text(const std::vector<OutlineScore>& scores);

}  // namespace nodulekit
