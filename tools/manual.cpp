#include <format>

#include "commands.h"
#include "reference.h"

namespace nodulekit::cli {
namespace {

bool repeats(const CLI::Option& option) { return option.get_expected_max() > 1; }

/// Such as "--out DIR".
std::string spelling_of(const CLI::Option& option) {
    if (option.get_positional()) {
        return option.get_name() + (repeats(option) ? "..." : "");
    }
    const std::string value = option.get_expected_max() == 0 ? "" : " " + option.get_type_name();
    return option.get_name() + value + (repeats(option) && option.get_allow_extra_args() ? "..." : "");
}

std::string table_of(const std::vector<const CLI::Option*>& options) {
    std::string table = "| option | default | meaning |\n|---|---|---|\n";
    for (const CLI::Option* option : options) {
        const std::string fallback = option->get_default_str();
        const bool has_default = option->get_expected_max() > 0 && !fallback.empty() && fallback != "{}";
        const std::string cell = has_default ? "`" + fallback + "`" : "";
        table += std::format("| `{}` | {} | {} |\n", spelling_of(*option), option->get_required() ? "required" : cell,
                             option->get_description());
    }
    return table;
}

std::vector<const CLI::Option*> options_of(const CLI::App& command, bool common) {
    return command.get_options([&](const CLI::Option* option) {
        return option != command.get_help_ptr() && (option->get_group() == common_group) == common;
    });
}

std::string sections_of(const CLI::App& parent, const std::string& prefix) {
    std::string text;
    for (const CLI::App* command : commands_of(parent)) {
        const std::string name = prefix + command->get_name();
        if (!commands_of(*command).empty()) {
            text += sections_of(*command, name + " ");
            continue;
        }
        const std::vector<const CLI::Option*> options = options_of(*command, false);
        std::string usage = "nodulekit " + name;
        for (const CLI::Option* option : options) {
            usage += option->get_required() ? " " + spelling_of(*option) : "";
        }
        text += std::format("\n## {}\n\n{}.\n\n    {}\n", name, command->get_description(), usage);
        text += options.empty() ? "" : "\n" + table_of(options);
    }
    return text;
}

}  // namespace

std::string manual_of(const CLI::App& program) {
    return "# Commands\n\n`nodulekit manual` prints this page. Results go to standard output and files, and logs and "
           "progress bars to standard error.\nThe exit status is 0, 1 for a failure, or 2 for a mistake in the command "
           "line or the config.\n\n## Options of every command\n\n" +
           table_of(options_of(program, true)) + sections_of(program, "");
}

}  // namespace nodulekit::cli
