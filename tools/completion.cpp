#include "commands.h"
#include "nodulekit/base/text.h"
#include "reference.h"

namespace nodulekit::cli {
namespace {

/// An option's choices stand in braces in its help.
std::vector<std::string> values_of(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    if (type == config_type) {
        return bundled_configs();
    }
    const std::size_t open = type.find('{');
    if (open == std::string::npos) {
        return {};
    }
    const std::vector<std::string_view> choices =
        split(std::string_view(type).substr(open + 1, type.find('}') - open - 1), ',');
    return {choices.begin(), choices.end()};
}

std::vector<std::string> candidates_for(const CLI::App& program, const std::vector<std::string>& words) {
    const CLI::App* command = &program;
    for (const std::string& word : std::span(words).first(words.size() - 1)) {
        const std::vector<const CLI::App*> inner = commands_of(*command);
        const auto named = std::ranges::find(inner, word, &CLI::App::get_name);
        command = named == inner.end() ? command : *named;
    }
    std::vector<std::string> names;
    for (const CLI::Option* option : command->get_options()) {
        if (option->get_positional()) {
            continue;
        }
        if (words.size() > 1 && option->get_name() == words[words.size() - 2] && option->get_expected_max() > 0) {
            return values_of(*option);
        }
        names.push_back(option->get_name());
    }
    if (!words.back().starts_with('-')) {
        names.clear();
        std::ranges::transform(commands_of(*command), std::back_inserter(names), &CLI::App::get_name);
    }
    return names;
}

}  // namespace

std::vector<std::string> completions_of(const CLI::App& program, std::vector<std::string> words) {
    // Bash makes three words of "--option=value".
    if (words.empty() || words.back() == "=") {
        words.emplace_back();
    }
    std::erase(words, "=");
    std::vector<std::string> candidates = candidates_for(program, words);
    std::erase_if(candidates, [&](const std::string& candidate) { return !candidate.starts_with(words.back()); });
    return candidates;
}

}  // namespace nodulekit::cli
