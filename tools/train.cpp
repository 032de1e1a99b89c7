#include "nodulekit/pipeline/train.h"

#include "commands.h"
#include "nodulekit/base/team.h"

namespace nodulekit::cli {

Action train_command(CLI::App& command, const std::string& command_line) {
    struct Arguments {
        TrainOptions options;
        fs::path config;
        std::vector<std::string> settings;
        bool distributed = false;
    };
    const auto arguments = std::make_shared<Arguments>();
    TrainOptions& options = arguments->options;
    options.command = command_line;
    command.add_option("--config", arguments->config, "TOML config, such as configs/scout.toml")->required();
    command.add_option("--data", options.data, "Folder of prepared cases, or of scans with annotations.csv")
        ->required();
    command.add_option("--out", options.out, "Folder for the model, its checkpoints and metrics")->required();
    command.add_option("--fold", options.fold, "Hold this fold out, counting from 0")->check(CLI::Range(0, 999));
    command.add_option("--set", arguments->settings, "Change a key of the config: key=value")->allow_extra_args(false);
    command.add_flag("--resume", options.resume, "Go on from the last checkpoint, if there is one");
    command.add_flag("--distributed", arguments->distributed,
                     "Train one model in all the processes that mpiexec or srun started");
    return [arguments](const CommonOptions& common) {
        arguments->options.common = common;
        Config& config = arguments->options.config = Config::from_file(arguments->config);
        std::ranges::for_each(arguments->settings, [&](const std::string& setting) { config.set(setting); });
        if (arguments->distributed) {
            as_team_member([&] { train(arguments->options); });
            // MPI may sign off from its launcher in an exit handler, which the program's usual quick exit would skip.
            std::exit(EXIT_SUCCESS);
        }
        train(arguments->options);
        return true;
    };
}

}  // namespace nodulekit::cli
