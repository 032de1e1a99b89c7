#include "nodulekit/pipeline/evaluate.h"

#include <iostream>

#include "commands.h"

namespace nodulekit::cli {

Action evaluate_command(CLI::App& command) {
    const auto options = std::make_shared<EvaluateOptions>();
    command.add_option("FINDINGS", options->findings, "Tables of marks; each is scored by itself")->required();
    add_label_options(command, options->annotations, options->excluded, options->series);
    command.add_option("--out", options->out, "Folder for the FROC plot, its table and the missed nodules");
    command.add_option("--scans", options->scans, "The scans, for a page in --out that shows the mistakes");
    command.add_option("--model", options->model,
                       "The 2D model that made the marks, to measure it by window or slice on --scans");
    command.add_option("--bootstrap", options->bootstrap_samples, "Samples for the intervals; 0 for none")
        ->check(CLI::Range(0, 100000));
    const CLI::Option* json = command.add_flag("--json", "Print one JSON object");
    return [options, json](const CommonOptions& common) {
        options->common = common;
        const std::vector<Score> scores = evaluate(*options);
        std::cout << (json->count() > 0 ? scores_as_json(scores) : scores_as_text(scores));
        return true;
    };
}

}  // namespace nodulekit::cli
