#pragma once

#include <CLI/CLI.hpp>
#include <span>

/// What the program can say about its own command line.
namespace nodulekit::cli {

/// Every command and option, as Markdown.
std::string manual_of(const CLI::App& program);

/// What the last of `words` could become; those before it follow the program's name. Nothing where a path is wanted.
std::vector<std::string> completions_of(const CLI::App& program, std::vector<std::string> words);

/// Those that are not hidden.
inline std::vector<const CLI::App*> commands_of(const CLI::App& parent) {
    return parent.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

}  // namespace nodulekit::cli
