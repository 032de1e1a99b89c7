#include "nodulekit/pipeline/classify.h"

#include <iostream>

#include "commands.h"

namespace nodulekit::cli {
namespace {

void add_region_options(CLI::App& command, RegionSource& source) {
    command
        .add_option("--data", source.data,
                    "Folder of pictures with labels.csv, of rated nodule crops, or of prepared LIDC cases")
        ->required();
    command.add_option("--labels", source.labels,
                       "Table of the pictures' labels, ours or CBIS-DDSM's; may be repeated");
}

Action classify_train(CLI::App& command, const std::string& command_line) {
    const auto options = std::make_shared<ClassifierTraining>();
    options->command = command_line;
    add_region_options(command, options->source);
    command.add_option("--out", options->out, "Folder for the model, its checkpoints and metrics")->required();
    command.add_flag("--resume", options->resume, "Go on from the last checkpoint, if there is one");
    const auto config = add_config_options(command, "configs/classify/bn-prelu.toml");
    command.get_option("--config")->required();
    return [options, config](const CommonOptions& common) {
        options->common = common;
        options->config = config();
        train_classifier(*options);
        return true;
    };
}

Action classify_predict(CLI::App& command) {
    const auto options = std::make_shared<PredictOptions>();
    command.add_option("INPUT", options->inputs, "Pictures or folders of them; with --findings, the scans")->required();
    command.add_option("--model", options->model, "Folder that `classify train` wrote")->required();
    command.add_option("--findings", options->findings, "Table of findings, each of which is classified");
    command.add_option("--out", options->out, "CSV file for the result, instead of standard output");
    return [options](const CommonOptions& common) {
        options->common = common;
        const Predictions predictions = predict(*options);
        std::cout << (options->out.empty() ? predictions.table : "");
        return predictions.failures == 0;
    };
}

Action classify_compare(CLI::App& command, const std::string& command_line) {
    const auto options = std::make_shared<StudyOptions>();
    options->command = command_line;
    command
        .add_option("STUDY", options->study, "Table of tables and their configs, such as configs/classify/paper.csv")
        ->required();
    add_region_options(command, options->source);
    command.add_option("--out", options->out, "Folder for the runs, the tables and the ROC plots")->required();
    command.add_option("--table", options->tables, "Make only this table; may be repeated");
    command.add_option("--folds", options->folds, "Folds by patient")->check(CLI::Range(2, 100));
    command.add_option("--set", options->settings, "Change a key of every config: key=value")->allow_extra_args(false);
    return [options](const CommonOptions& common) {
        options->common = common;
        std::cout << compare_classifiers(*options);
        return true;
    };
}

}  // namespace

Action classify_command(CLI::App& command, const std::string& command_line) {
    command.require_subcommand(1);
    const auto add = [&](const std::string& name, const std::string& summary) -> CLI::App& {
        return *command.add_subcommand(name, summary)
                    ->fallthrough()
                    ->footer("See `classify --help` for the common options.");
    };
    const std::map<std::string, Action> actions{
        {"train", classify_train(add("train", "Train a classifier on labelled regions"), command_line)},
        {"predict", classify_predict(add("predict", "Classify pictures, or the findings in scans"))},
        {"compare", classify_compare(add("compare", "Cross-validate variants, and tabulate"), command_line)}};
    return [actions, &command](const CommonOptions& common) {
        return actions.at(command.get_subcommands().front()->get_name())(common);
    };
}

}  // namespace nodulekit::cli
