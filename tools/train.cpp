#include "nodulekit/pipeline/train.h"

#include "commands.h"
#include "nodulekit/base/team.h"

namespace nodulekit::cli {

Action train_command(CLI::App& command) {
    const auto options = std::make_shared<TrainOptions>();
    const auto config = add_config_options(command, "scout");
    command.get_option("--config")->required();
    command.add_option("--data", options->data, "Folder of prepared cases, or of scans with annotations.csv")
        ->required();
    command.add_option("--out", options->out, "Folder for the model, its checkpoints and metrics")->required();
    command.add_option("--fold", options->fold, "Hold this fold out, counting from 0")->check(CLI::Range(0, 999));
    command.add_flag("--resume", options->resume, "Go on from the last checkpoint, if there is one");
    const CLI::Option* distributed =
        command.add_flag("--distributed", "Train one model in all the processes that mpiexec or srun started");
    return [options, config, distributed](const CommonOptions& common) {
        options->common = common;
        options->config = config();
        if (distributed->count() > 0) {
            as_team_member([&] { train(*options); });
            // MPI may sign off from its launcher in an exit handler, which the program's usual quick exit would skip.
            std::exit(EXIT_SUCCESS);
        }
        train(*options);
        return true;
    };
}

}  // namespace nodulekit::cli
