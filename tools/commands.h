#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <vector>

#include "nodulekit/pipeline/common.h"

namespace nodulekit::cli {

/// Runs a command once its options are parsed. Returns false if part of its work failed, and has been reported.
using Action = std::function<bool(const CommonOptions&)>;

// Each declares its options on `command`.
Action detect_command(CLI::App& command);
Action preprocess_command(CLI::App& command);
Action train_command(CLI::App& command, const std::string& command_line);
Action crossval_command(CLI::App& command, const std::string& command_line);
Action evaluate_command(CLI::App& command);
Action evaluate_outlines_command(CLI::App& command);
Action phantom_command(CLI::App& command);
Action transplant_command(CLI::App& command);
Action pack_crops_command(CLI::App& command);

inline bool none_failed(const std::vector<Outcome>& outcomes) {
    return std::ranges::find(outcomes, Status::failed, &Outcome::status) == outcomes.end();
}

}  // namespace nodulekit::cli
