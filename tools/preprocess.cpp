#include "nodulekit/pipeline/preprocess.h"

#include "commands.h"

namespace nodulekit::cli {

Action preprocess_command(CLI::App& command) {
    const auto options = std::make_shared<PreprocessOptions>();
    command.add_option("INPUT", options->inputs, "Scans or trees of them; LIDC XML among them is used")->required();
    command.add_option("--out", options->out, "Folder for the prepared cases")->required();
    command.add_option("--annotations", options->annotations,
                       "Table of nodules, instead of an input's annotations.csv");
    command.add_option("--excluded", options->excluded, "Table of findings that are neither hit nor miss");
    command.add_option("--agreement", options->agreement, "LIDC readers who must have outlined a nodule")
        ->check(CLI::Range(1, 4));
    command.add_option("--spacing", options->spacing_mm, "Store no finer than this, in mm; 0 keeps the scan's voxels")
        ->check(CLI::Range(0.0, 3.0));
    command.add_flag("--pictures", options->pictures, "Also draw each scan's lung labels");
    return [options](const CommonOptions& common) {
        options->common = common;
        return none_failed(preprocess(*options));
    };
}

}  // namespace nodulekit::cli
