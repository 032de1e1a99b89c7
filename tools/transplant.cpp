#include "commands.h"
#include "nodulekit/pipeline/transplants.h"

namespace nodulekit::cli {

Action transplant_command(CLI::App& command) {
    const auto options = std::make_shared<TransplantOptions>();
    command.add_option("HOST", options->hosts, "Labelled prepared cases")->required();
    command.add_option("--crops", options->crops, "Folder of nodule crops, or its packed file")->required();
    add_subset_option(command, options->subset);
    command.add_option("--per-scan", options->per_scan, "Transplants in each copy of a host")->check(CLI::Range(1, 50));
    command.add_option("--out", options->out, "Folder for the cases and their tables")->required();
    return [options](const CommonOptions& common) {
        options->common = common;
        write_transplants(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
