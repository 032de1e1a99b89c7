#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <vector>

#include "nodulekit/base/config.h"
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
Action calibrate_command(CLI::App& command);
Action classify_command(CLI::App& command, const std::string& command_line);
Action texture_command(CLI::App& command);
Action phantom_command(CLI::App& command);
Action transplant_command(CLI::App& command);
Action pack_crops_command(CLI::App& command);

/// Declares `--config` and `--set`. The result reads them, once they are parsed.
inline std::function<Config()> add_config_options(CLI::App& command, const std::string& example) {
    const auto given = std::make_shared<std::pair<fs::path, std::vector<std::string>>>();
    command.add_option("--config", given->first, "TOML config, such as " + example);
    command.add_option("--set", given->second, "Change a key of the config: key=value")->allow_extra_args(false);
    return [given] {
        Config config = given->first.empty() ? Config() : Config::from_file(given->first);
        std::ranges::for_each(given->second, [&](const std::string& setting) { config.set(setting); });
        return config;
    };
}

inline bool none_failed(const std::vector<Outcome>& outcomes) {
    return std::ranges::find(outcomes, Status::failed, &Outcome::status) == outcomes.end();
}

}  // namespace nodulekit::cli
