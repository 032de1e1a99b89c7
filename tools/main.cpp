#include <malloc.h>

#include <csignal>
#include <iostream>
#include <regex>

#include "commands.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/library.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"
#include "reference.h"

namespace nodulekit::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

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
    // Activations are allocated anew at every step. Keeping freed memory saves faulting it in each time.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    // Idle OpenMP threads otherwise spin for 200 ms, on cores that the next scan's reader needs.
    setenv("KMP_BLOCKTIME", "1", 0);
    // Files without explicit types cannot be read without a dictionary, and another DCMTK on the machine may have set
    // this.
    setenv("DCMDICTPATH", (shared_folder() / "dicom.dic").c_str(), 1);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A file-size limit is then an error like a full disk.
}

int run(std::span<char*> arguments) {
    CLI::App app("Finds lung nodules in chest CT. For research; not a medical device.", "nodulekit");
    app.set_version_flag("--version", "nodulekit " NODULEKIT_VERSION);
    Globals globals;
    globals.common.command = command_line(arguments);
    const Commands commands(app, globals);
    // For the scripts in tools/completion. The words are half typed, so they must not be parsed.
    if (arguments.size() > 1 && std::string_view(arguments[1]) == "complete") {
        for (const std::string& candidate : completions_of(app, {arguments.begin() + 2, arguments.end()})) {
            std::cout << candidate << '\n';
        }
        return 0;
    }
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
    const bool succeeded = commands.chosen()(globals.common);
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
