#pragma once

#include <optional>
#include <vector>

#include "nodulekit/base/config.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct TrainOptions {
    Config config;
    /// Prepared cases. Raw scans are first prepared into `out/cases`.
    fs::path data;
    fs::path out;
    /// A fold to hold out entirely.
    std::optional<int> fold = std::nullopt;
    bool resume = false;
    CommonOptions common = {};
};

void train(TrainOptions options);

}  // namespace nodulekit
