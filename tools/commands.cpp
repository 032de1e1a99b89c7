#include "commands.h"

#include <regex>

#include "reference.h"

namespace nodulekit::cli {
namespace {

std::string check_device(const std::string& name) {
    return std::regex_match(name, std::regex("auto|cpu|cuda(:(0|[1-9][0-9]?))?")) ? ""
                                                                                  : "must be auto, cpu, cuda or cuda:N";
}

void add_global_options(CLI::App& command, Globals& globals) {
    command.option_defaults()->group(common_group);
    command.add_option("--device", globals.common.compute.device, "auto takes a GPU where the build sees one")
        ->type_name("{auto,cpu,cuda}[:N]")
        ->check(check_device);
    command
        .add_option("--precision", globals.common.compute.precision, "auto takes the one that is faster on the device")
        ->check(CLI::IsMember({"auto", "bf16", "fp32"}));
    command.add_option("--threads", globals.threads, "0 takes every core that the process may use")
        ->check(CLI::Range(0, 1024));
    command.add_option("--seed", globals.common.seed, "Seed of everything random")
        ->check(CLI::NonNegativeNumber.description(""));
    command.add_flag("--force", globals.common.force, "Replace existing output; nothing is overwritten without it");
    CLI::Option* quiet = command.add_flag("-q,--quiet", globals.quiet, "Log warnings and errors only");
    command.add_flag("-v,--verbose", globals.verbose, "Log details and timings")->excludes(quiet);
    command.option_defaults()->group("Options");
}

/// CLI11 calls a path "TEXT", and a choice "TEXT:{a,b}".
void tidy_type_names(CLI::App& command) {
    for (CLI::Option* option : command.get_options()) {
        const std::string type = option->get_type_name();
        if (type == "TEXT") {
            option->type_name("PATH");
        } else if (const std::size_t colon = type.find(':'); colon < type.find('{') && colon != std::string::npos) {
            option->type_name(type.substr(colon + 1))->get_validator(0)->description("");
        }
    }
    for (CLI::App* inner : command.get_subcommands({})) {
        tidy_type_names(*inner);
    }
}

Action manual_command(const CLI::App& command) {
    return [&command](const CommonOptions& /*common*/) {
        std::cout << manual_of(*command.get_parent());
        return true;
    };
}

}  // namespace

Commands::Commands(CLI::App& program, Globals& globals) : globals_(&globals) {
    program.option_defaults()->always_capture_default();
    program.require_subcommand(0, 1);
    add(program, "detect", "Find and measure nodules in scans", detect_command);
    add(program, "preprocess", "Turn scans and their labels into prepared cases", preprocess_command);
    add(program, "train", "Train a model", train_command);
    add(program, "crossval", "Train, detect and score every fold, and tabulate", crossval_command);
    add(program, "evaluate", "Score findings by the LUNA16 rules", evaluate_command);
    add(program, "evaluate-outlines", "Score the outliner against readers' masks", evaluate_outlines_command);
    add(program, "calibrate", "Calibrate a model's probabilities, and set its threshold", calibrate_command);
    CLI::App& classify = add(program, "classify", "Tell malignant lesions from benign ones", {});
    add(classify, "train", "Train a classifier on labelled regions", classify_train_command);
    add(classify, "predict", "Classify pictures, or the findings in scans", classify_predict_command);
    add(classify, "compare", "Cross-validate variants of a classifier, and tabulate", classify_compare_command);
    add(program, "texture", "Synthesise or repair a texture", texture_command);
    add(program, "phantom", "Generate synthetic chest CTs with known nodules", phantom_command);
    add(program, "transplant", "Make a test set by transplanting real nodules into scans", transplant_command);
    add(program, "pack-crops", "Pack a folder of nodule crops into one file, for the cluster build",
        pack_crops_command);
    add(program, "manual", "Print the reference of all commands, as Markdown", manual_command);
    add_global_options(program, globals);
    tidy_type_names(program);
}

CLI::App& Commands::add(CLI::App& parent, const std::string& name, const std::string& summary,
                        const std::function<Action(CLI::App&)>& declare) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    if (declare) {
        actions_.emplace_back(&command, declare(command));
    } else {
        command.require_subcommand(1);
    }
    add_global_options(command, *globals_);
    return command;
}

const Action& Commands::chosen() const {
    return std::ranges::find_if(actions_, [](const auto& entry) { return entry.first->parsed(); })->second;
}

void add_settings_option(CLI::App& command, std::vector<std::string>& settings, const std::string& whose) {
    command.add_option("--set", settings, "Change a key of " + whose + "; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
}

std::function<Config()> add_config_options(CLI::App& command, const std::string& example) {
    const auto given = std::make_shared<std::pair<fs::path, std::vector<std::string>>>();
    command.add_option("--config", given->first, "TOML file, or a bundled config such as " + example)
        ->type_name(config_type);
    add_settings_option(command, given->second, "the config");
    return [given] {
        Config config = given->first.empty() ? Config() : Config::from_file(given->first);
        config.set(given->second);
        return config;
    };
}

void add_label_options(CLI::App& command, fs::path& annotations, fs::path& excluded, fs::path& series) {
    command.add_option("--annotations", annotations, "Table of nodules")->required();
    command.add_option("--excluded", excluded, "Table of findings that are neither hit nor miss");
    command.add_option("--series", series, "List of the series that count")->required();
}

void add_subset_option(CLI::App& command, int& subset) {
    command.add_option("--subset", subset, "Only the crops of this LUNA16 subset; -1 for all")
        ->check(CLI::Range(-1, 9));
}

}  // namespace nodulekit::cli
