#include <iostream>

#include "commands.h"
#include "nodulekit/pipeline/outline_scores.h"

namespace nodulekit::cli {

Action evaluate_outlines_command(CLI::App& command) {
    const auto options = std::make_shared<OutlineScoreOptions>();
    command.add_option("CROPS", options->crops, "Folder of nodule crops, or its packed file")->required();
    add_subset_option(command, options->subset);
    command.add_option("--scans", options->scans, "Score only these scans' nodules, each in its whole scan");
    command.add_option("--outliner", options->outliner, "Model folder, instead of the bundled outliner");
    return [options](const CommonOptions& common) {
        options->common = common;
        std::cout << outline_scores_as_text(score_outlines(*options));
        return true;
    };
}

}  // namespace nodulekit::cli
