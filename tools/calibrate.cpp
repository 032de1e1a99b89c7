#include "nodulekit/pipeline/calibrate.h"

#include <iostream>

#include "commands.h"

namespace nodulekit::cli {

Action calibrate_command(CLI::App& command) {
    const auto options = std::make_shared<CalibrateOptions>();
    command.add_option("FINDINGS", options->findings, "Tables of marks on unseen scans; they are pooled")->required();
    add_label_options(command, options->annotations, options->excluded, options->series);
    command.add_option("--model", options->model, "Model folder, as `train` wrote it")->required();
    command.add_option("--out", options->out, "Folder for the calibrated model")->required();
    command.add_option("--rate", options->false_positives_per_scan, "False positives per scan at the threshold")
        ->check(CLI::Range(0.0, 100.0));
    return [options](const CommonOptions& common) {
        options->common = common;
        std::cout << calibrate(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
