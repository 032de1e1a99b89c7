#include "nodulekit/base/config.h"

// toml++ 3.4 asserts on a table header such as "[,", which it would otherwise go on to report as a syntax error.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

using Values = std::map<std::string, Config::Value>;

constexpr std::size_t max_config_bytes = std::size_t{1} << 20;
constexpr int max_ancestors = 16;

double to_number(const toml::node& node, const std::string& key) {
    const std::optional<double> number = node.value<double>();
    if (!node.is_number() || !number) {
        throw UsageError("'{}' must be a number, text, true, false or a list of numbers", key);
    }
    return *number;
}

void flatten(const toml::node& node, const std::string& key, Values& values) {
    if (const auto* table = node.as_table()) {
        for (const auto& [name, child] : *table) {
            flatten(child, std::format("{}{}{}", key, key.empty() ? "" : ".", name.str()), values);
        }
    } else if (const auto* array = node.as_array()) {
        std::vector<double> numbers;
        for (const toml::node& item : *array) {
            numbers.push_back(to_number(item, key));
        }
        values[key] = numbers;
    } else if (const auto* text = node.as_string()) {
        values[key] = text->get();
    } else if (const auto* flag = node.as_boolean()) {
        values[key] = flag->get();
    } else {
        values[key] = to_number(node, key);
    }
}

Values read_with_ancestors(const fs::path& path, int depth) {
    if (depth > max_ancestors) {
        throw UsageError("{}: configs extend each other in a circle", path.string());
    }
    Values values;
    try {
        flatten(toml::parse(read_text(path, max_config_bytes)), "", values);
    } catch (const toml::parse_error& error) {
        throw UsageError("{}: line {}: {}", path.string(), error.source().begin.line, error.description());
    }
    if (auto parent = values.extract("extends")) {
        const auto* name = std::get_if<std::string>(&parent.mapped());
        if (name == nullptr || name->empty()) {
            throw UsageError("{}: 'extends' must name a config file", path.string());
        }
        const fs::path file = with_context(path.string(), [&] { return find_config(*name, path.parent_path()); });
        values.merge(read_with_ancestors(file, depth + 1));
    }
    return values;
}

double within(const std::string& key, double value, Config::Range range) {
    if (std::isnan(value) || value < range.low || value > range.high) {
        throw UsageError("'{}' is {}, but must lie between {} and {}", key, value, range.low, range.high);
    }
    return value;
}

int whole_within(const std::string& key, double value, Config::Range range) {
    if (within(key, value, range) != std::floor(value)) {
        throw UsageError("'{}' is {}, but must be a whole number", key, value);
    }
    return static_cast<int>(value);
}

}  // namespace

Config Config::from_file(const fs::path& path) { return Config(read_with_ancestors(find_config(path), 0)); }

void Config::set(const std::vector<std::string>& assignments) {
    std::ranges::for_each(assignments, [&](const std::string& assignment) { set(assignment); });
}

void Config::set(const std::string& assignment) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
        throw UsageError("--set {}: write it as key=value", assignment);
    }
    const std::string key(trim(assignment.substr(0, equals)));
    const std::string value(trim(assignment.substr(equals + 1)));
    try {
        flatten(toml::parse("value = " + value).at("value"), key, values_);
    } catch (const toml::parse_error&) {
        const std::optional<double> number = parse_number(value);  // TOML has no ".5".
        values_[key] = number ? Value(*number) : Value(value);
    }
}

template <class T>
const T& Config::read(const std::string& key, const T& fallback, const char* kind) {
    read_keys_.insert(key);
    const T* value = std::get_if<T>(&values_.try_emplace(key, fallback).first->second);
    if (value == nullptr) {
        throw UsageError("'{}' must be {}", key, kind);
    }
    return *value;
}

bool Config::flag(const std::string& key, bool fallback) { return read(key, fallback, "true or false"); }

double Config::number(const std::string& key, double fallback, Range range) {
    return within(key, read(key, fallback, "a number"), range);
}

int Config::integer(const std::string& key, int fallback, Range range) {
    return whole_within(key, read<double>(key, fallback, "a whole number"), range);
}

std::string Config::text(const std::string& key, const std::string& fallback) {
    return read(key, fallback, "text in quotes");
}

std::string Config::choice(const std::string& key, const std::vector<std::string>& choices) {
    std::string value = text(key, choices.front());
    if (!std::ranges::contains(choices, value)) {
        throw UsageError("'{}' is '{}', but must be one of {}", key, value, join(choices, ", "));
    }
    return value;
}

std::vector<int> Config::integers(const std::string& key, const std::vector<int>& fallback, Range range) {
    const std::vector<double> numbers(fallback.begin(), fallback.end());
    std::vector<int> result;
    for (const double value : read(key, numbers, "a list such as [1, 2]")) {
        result.push_back(whole_within(key, value, range));
    }
    return result;
}

std::vector<int> Config::sized_integers(const std::string& key, const std::vector<int>& fallback, Range range) {
    std::vector<int> numbers = integers(key, fallback, range);
    if (numbers.size() != fallback.size()) {
        throw UsageError("'{}' must list {} numbers", key, fallback.size());
    }
    return numbers;
}

void Config::trust_present_keys() {
    for (const auto& entry : values_) {
        read_keys_.insert(entry.first);
    }
}

void Config::reject_unread_keys() const {
    const std::vector<std::string> known(read_keys_.begin(), read_keys_.end());
    for (const auto& entry : values_) {
        const std::string& key = entry.first;
        if (!read_keys_.contains(key)) {
            // The right name in the wrong section is nearer than any spelling mistake.
            const std::string name = "." + key.substr(key.rfind('.') + 1);
            const auto moved = std::ranges::find_if(known, [&](const std::string& k) { return k.ends_with(name); });
            throw UsageError("unknown config key '{}'; did you mean '{}'?", key,
                             moved != known.end() ? *moved : nearest_word(key, known));
        }
    }
}

}  // namespace nodulekit
