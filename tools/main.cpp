#include <malloc.h>

#include <csignal>
#include <iostream>
#include <regex>

#include "commands.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"

namespace nodulekit::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

struct Globals {
    CommonOptions common;
    int threads = 0;
    bool quiet = false;
    bool verbose = false;
};

std::string check_device(const std::string& name) {
    return std::regex_match(name, std::regex("auto|cpu|cuda(:(0|[1-9][0-9]?))?")) ? ""
                                                                                  : "must be auto, cpu, cuda or cuda:N";
}

void add_global_options(CLI::App& command, Globals& globals) {
    command.option_defaults()->group("Common options");
    command.add_option("--device", globals.common.compute.device, "auto, cpu or cuda[:N]")->check(check_device);
    command.add_option("--precision", globals.common.compute.precision, "auto takes bf16 where the hardware has it")
        ->check(CLI::IsMember({"auto", "bf16", "fp32"}));
    command.add_option("--threads", globals.threads, "0 takes every core")->check(CLI::Range(0, 1024));
    command.add_option("--seed", globals.common.seed, "Seed of everything random")
        ->check(CLI::NonNegativeNumber.description(""));
    command.add_flag("--force", globals.common.force, "Replace existing output");
    CLI::Option* quiet = command.add_flag("-q,--quiet", globals.quiet, "Log warnings and errors only");
    command.add_flag("-v,--verbose", globals.verbose, "Log details and timings")->excludes(quiet);
}

/// As a shell would take it back. `--resume` and `--force` say how a run was started, not what it makes.
std::string command_line(std::span<char*> arguments) {
    std::string line = "nodulekit";
    for (const std::string word : arguments.subspan(1)) {
        if (word != "--resume" && word != "--force") {
            const bool plain = std::regex_match(word, std::regex("[\\w./=:,+-]+"));
            line += plain ? " " + word : " '" + std::regex_replace(word, std::regex("'"), "'\\''") + "'";
        }
    }
    return line;
}

void tune_process(const Globals& globals) {
    log::set_level(globals.verbose ? log::Level::debug : log::Level::info);
    if (globals.quiet) {
        log::set_level(log::Level::warning);
    }
    if (!globals.verbose) {
        std::cerr.rdbuf(nullptr);  // MetaIO and GDCM chatter there about failures that we report in one line.
    }
    set_thread_count(globals.threads);
    // Activations are allocated anew at every step. Keeping freed memory, on huge pages, saves faulting it in each
    // time.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    setenv("THP_MEM_ALLOC_ENABLE", "1", 0);
    // Idle OpenMP threads otherwise spin for 200 ms, on cores that the next scan's reader needs.
    setenv("KMP_BLOCKTIME", "1", 0);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A file-size limit is then an error like a full disk.
}

int run(std::span<char*> arguments) {
    CLI::App app("Finds lung nodules in chest CT. For research; not a medical device.", "nodulekit");
    app.set_version_flag("--version", "nodulekit " NODULEKIT_VERSION);
    app.option_defaults()->always_capture_default();
    app.require_subcommand(0, 1);
    Globals globals;
    std::map<std::string, Action> actions;
    const auto add = [&](const std::string& name, const std::string& summary,
                         const std::function<Action(CLI::App&)>& declare) {
        CLI::App& command = *app.add_subcommand(name, summary);
        actions[name] = declare(command);
        add_global_options(command, globals);
    };
    add("detect", "Find and measure nodules in scans", detect_command);
    add("preprocess", "Turn scans and their labels into prepared cases", preprocess_command);
    add("train", "Train a model", [&](CLI::App& command) { return train_command(command, command_line(arguments)); });
    add("crossval", "Train, detect and score every fold, and tabulate",
        [&](CLI::App& command) { return crossval_command(command, command_line(arguments)); });
    add("evaluate", "Score findings by the LUNA16 rules", evaluate_command);
    add("evaluate-outlines", "Score the outliner against readers' masks", evaluate_outlines_command);
    add("calibrate", "Calibrate a model's probabilities, and set its threshold", calibrate_command);
    add("classify", "Tell malignant lesions from benign ones",
        [&](CLI::App& command) { return classify_command(command, command_line(arguments)); });
    add("texture", "Synthesise or repair a texture", texture_command);
    add("phantom", "Generate synthetic chest CTs with known nodules", phantom_command);
    add("transplant", "Make a test set by transplanting real nodules into scans", transplant_command);
    add("pack-crops", "Pack a folder of nodule crops into one file, for the cluster build", pack_crops_command);
    add_global_options(app, globals);

    try {
        app.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        const std::vector<CLI::App*> chosen = app.get_subcommands();
        throw UsageError("{}; see nodulekit {}--help", error.what(),
                         chosen.empty() ? "" : chosen.front()->get_name() + " ");
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return usage_status;
    }
    tune_process(globals);
    const bool succeeded = actions.at(app.get_subcommands().front()->get_name())(globals.common);
    if (!std::cout.flush()) {
        throw Error("the result could not be written to standard output");
    }
    return succeeded ? 0 : failure_status;
}

int run_and_report(std::span<char*> arguments) {
    try {
        return run(arguments);
    } catch (const std::exception& error) {
        // LibTorch follows its first line with a stack trace.
        const std::string_view message = error.what();
        log::error("{}", message.substr(0, message.find("\nException raised from")));
        return dynamic_cast<const UsageError*>(&error) != nullptr ? usage_status : failure_status;
    }
}

}  // namespace
}  // namespace nodulekit::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only reporting an error can throw, and then nothing is left to do.
int main(int count, char** arguments) {
    const int status = nodulekit::cli::run_and_report({arguments, static_cast<std::size_t>(count)});
    std::cout.flush();
    std::quick_exit(
        status);  // Everything is written, and unregistering LibTorch's operators takes a tenth of a second.
}
