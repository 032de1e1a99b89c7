#include "nodulekit/pipeline/crossval.h"

#include <iostream>

#include "commands.h"

namespace nodulekit::cli {

Action crossval_command(CLI::App& command, const std::string& command_line) {
    const auto options = std::make_shared<CrossvalOptions>();
    options->command = command_line;
    command.add_option("--config", options->configs, "TOML config; repeat it to compare several")->required();
    command.add_option("--data", options->data, "Folder of prepared cases, or of scans with annotations.csv")
        ->required();
    command.add_option("--out", options->out, "Folder for the runs and the tables")->required();
    command.add_option("--folds", options->folds,
                       "A number of folds by patient, 'subsets', or a folder of series lists");
    command.add_option("--fold", options->fold, "Run only this fold, counting from 0");
    command.add_option("--set", options->settings, "Change a key of every config: key=value")->allow_extra_args(false);
    return [options](const CommonOptions& common) {
        options->common = common;
        std::cout << crossval(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
