#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "nodulekit/detect/detector.h"

namespace nodulekit {

/// The options that every command takes.
struct CommonOptions {
    Compute compute;
    std::uint64_t seed = 0;
    bool force = false;
    /// The command line, which a model records.
    std::string command = {};
};

enum class Status { done, skipped, failed };

/// What became of one scan of a batch.
struct Outcome {
    std::string id;
    Status status = Status::done;
    /// Why it was skipped or failed; names the file.
    std::string reason = {};
};

inline bool none_failed(const std::vector<Outcome>& outcomes) {
    return !std::ranges::contains(outcomes, Status::failed, &Outcome::status);
}

}  // namespace nodulekit
