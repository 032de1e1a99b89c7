#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>

#include "nodulekit/base/config.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit::cli {

/// Runs a command once its options are parsed. Returns false if part of its work failed, and has been reported.
using Action = std::function<bool(const CommonOptions&)>;

/// The options that every command takes.
struct Globals {
    CommonOptions common;
    int threads = 0;
    bool quiet = false;
    bool verbose = false;
};

constexpr const char* common_group = "Common options";
/// What the help calls the value of an option that takes a config.
constexpr const char* config_type = "CONFIG";

/// The program's commands and their options, which parsing stores in `globals` and in each command's action.
class Commands {
public:
    Commands(CLI::App& program, Globals& globals);

    /// Of the command that was parsed.
    [[nodiscard]] const Action& chosen() const;

private:
    /// `declare` declares the command's own options.
    CLI::App& add(CLI::App& parent, const std::string& name, const std::string& summary,
                  const std::function<Action(CLI::App&)>& declare);

    Globals* globals_;
    std::vector<std::pair<const CLI::App*, Action>> actions_;
};

Action detect_command(CLI::App& command);
Action preprocess_command(CLI::App& command);
Action train_command(CLI::App& command);
Action crossval_command(CLI::App& command);
Action evaluate_command(CLI::App& command);
Action evaluate_outlines_command(CLI::App& command);
Action calibrate_command(CLI::App& command);
Action classify_train_command(CLI::App& command);
Action classify_predict_command(CLI::App& command);
Action classify_compare_command(CLI::App& command);
Action texture_command(CLI::App& command);
Action phantom_command(CLI::App& command);
Action transplant_command(CLI::App& command);
Action pack_crops_command(CLI::App& command);

/// Declares `--set`. `whose` says which configs it changes.
void add_settings_option(CLI::App& command, std::vector<std::string>& settings, const std::string& whose);

/// Declares `--config` and `--set`. The result reads them, once they are parsed.
std::function<Config()> add_config_options(CLI::App& command, const std::string& example);

/// Declares the tables that marks are scored against.
void add_label_options(CLI::App& command, fs::path& annotations, fs::path& excluded, fs::path& series);

void add_subset_option(CLI::App& command, int& subset);

}  // namespace nodulekit::cli
