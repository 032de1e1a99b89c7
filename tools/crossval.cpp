#include "nodulekit/pipeline/crossval.h"

#include <iostream>

#include "commands.h"

namespace nodulekit::cli {

Action crossval_command(CLI::App& command) {
    const auto options = std::make_shared<CrossvalOptions>();
    command.add_option("--config", options->configs, "TOML file or bundled config; repeat it to compare several")
        ->type_name(config_type)
        ->required();
    command.add_option("--data", options->data, "Folder of prepared cases, or of scans with annotations.csv")
        ->required();
    command.add_option("--out", options->out, "Folder for the runs and the tables")->required();
    command
        .add_option("--folds", options->folds, "A number of folds by patient, 'subsets', or a folder of series lists")
        ->type_name("FOLDS");
    command.add_option("--fold", options->fold, "Run only this fold, counting from 0");
    add_settings_option(command, options->settings, "every config");
    return [options](const CommonOptions& common) {
        options->common = common;
        std::cout << crossval(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
