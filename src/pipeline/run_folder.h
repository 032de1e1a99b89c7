#pragma once

#include <map>

#include "nodulekit/base/config.h"

/// The folder that a training run writes.
namespace nodulekit {

/// An earlier run's files are in the way, unless they belong to the run that is being resumed.
void refuse_to_overwrite_run(const fs::path& folder, bool resume, bool force);

/// Locks it and, unless the run is resumed, clears an earlier one's files.
FolderLock claim_run_folder(const fs::path& folder, bool resume);

/// The part of `TrainingJob::identity` that is not data.
std::map<std::string, std::string> identity_of(const Config& config, std::uint64_t seed);

}  // namespace nodulekit
