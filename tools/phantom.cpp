#include "commands.h"
#include "nodulekit/pipeline/phantoms.h"

namespace nodulekit::cli {

Action phantom_command(CLI::App& command) {
    const auto options = std::make_shared<PhantomOptions>();
    command.add_option("--out", options->out, "Folder for the scans, annotations.csv and seriesuids.csv")->required();
    command.add_option("--count", options->count, "Number of scans")->check(CLI::Range(1, 10000));
    command.add_option("--nodules", options->nodules, "Nodules in each scan")->check(CLI::Range(0, 30));
    command.add_option("--scale", options->scale, "Size of the chest; small ones are quick")
        ->check(CLI::Range(0.5, 1.5));
    command.add_option("--format", options->format, "File ending, or case for prepared cases")
        ->check(CLI::IsMember({"mhd", "mha", "nii", "nii.gz", "nrrd", "case"}));
    return [options](const CommonOptions& common) {
        options->common = common;
        write_phantoms(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
