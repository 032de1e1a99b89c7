#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct CrossvalOptions {
    /// Each becomes a row of the table, named by its file's stem.
    std::vector<fs::path> configs;
    /// "key=value" changes to every config.
    std::vector<std::string> settings = {};
    fs::path data = {};
    /// A number of folds by patient, "subsets" for LUNA16's, or a folder of series lists. Empty chooses as `train`
    /// does.
    std::string folds = {};
    /// Runs this fold alone.
    std::optional<int> fold = std::nullopt;
    fs::path out = {};
    CommonOptions common = {};
};

/// Trains and tests each config on each fold that `out` does not hold yet. Once all are there, writes the tables and
/// returns them as Markdown; until then it returns nothing.
std::string crossval(const CrossvalOptions& options);

}  // namespace nodulekit
