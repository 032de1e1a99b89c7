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

}  // namespace

Action classify_train_command(CLI::App& command) {
    const auto options = std::make_shared<ClassifierTraining>();
    add_region_options(command, options->source);
    command.add_option("--out", options->out, "Folder for the model, its checkpoints and metrics")->required();
    command.add_flag("--resume", options->resume, "Go on from the last checkpoint, if there is one");
    const auto config = add_config_options(command, "classify/bn-prelu");
    command.get_option("--config")->required();
    return [options, config](const CommonOptions& common) {
        options->common = common;
        options->config = config();
        train_classifier(*options);
        return true;
    };
}

Action classify_predict_command(CLI::App& command) {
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

Action classify_compare_command(CLI::App& command) {
    const auto options = std::make_shared<StudyOptions>();
    command
        .add_option("STUDY", options->study, "Table of tables and their configs, or classify/paper for the bundled one")
        ->required();
    add_region_options(command, options->source);
    command.add_option("--out", options->out, "Folder for the runs, the tables and the ROC plots")->required();
    command.add_option("--table", options->tables, "Make only this table; may be repeated")->type_name("NAME");
    command.add_option("--folds", options->folds, "Folds by patient")->check(CLI::Range(2, 100));
    add_settings_option(command, options->settings, "every config");
    return [options](const CommonOptions& common) {
        options->common = common;
        std::cout << compare_classifiers(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
