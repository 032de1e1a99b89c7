#include "commands.h"
#include "nodulekit/pipeline/crops.h"

namespace nodulekit::cli {

Action pack_crops_command(CLI::App& command) {
    const auto folder = std::make_shared<fs::path>();
    const auto out = std::make_shared<fs::path>();
    command.add_option("FOLDER", *folder, "Crops: index.csv, image/ and mask/")->required();
    command.add_option("--out", *out, "File to write; transplant.donors takes it")->required();
    return [folder, out](const CommonOptions& common) {
        refuse_overwrite(*out, common.force);
        pack_crops(read_crops(*folder), *out);
        return true;
    };
}

}  // namespace nodulekit::cli
