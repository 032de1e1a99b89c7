#pragma once

#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct TransplantOptions {
    /// Labelled prepared cases.
    std::vector<fs::path> hosts;
    fs::path crops;
    /// Only the crops of this LUNA16 subset; -1 takes all.
    int subset = -1;
    int per_scan = 10;
    fs::path out;
    CommonOptions common = {};
};

/// A test set: each crop, at its own size, goes once into a copy of a host. Writes prepared cases, `annotations.csv`,
/// `annotations_excluded.csv` and `seriesuids.csv`. The hosts' own nodules are excluded, so only transplants are
/// scored.
void write_transplants(const TransplantOptions& options);

}  // namespace nodulekit
