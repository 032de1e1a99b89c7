#pragma once

#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "nodulekit/base/files.h"

namespace nodulekit {

/// Settings by dotted key. An option is declared once, where it is read, with its default and its range. Reading also
/// records it: that yields the effective config, and whatever is left unread is a mistake.
class Config {
public:
    using Value = std::variant<bool, double, std::string, std::vector<double>>;

    struct Range {
        double low;
        double high;
    };

    Config() = default;
    explicit Config(std::map<std::string, Value> values) : values_(std::move(values)) {}

    /// A TOML file, or see `find_config`. Its `extends = "parent.toml"` supplies whatever it does not state.
    static Config from_file(const fs::path& path);

    /// "key=value". The value is TOML; text needs no quotes.
    void set(const std::string& assignment);
    void set(const std::vector<std::string>& assignments);

    bool flag(const std::string& key, bool fallback);
    double number(const std::string& key, double fallback, Range range);
    int integer(const std::string& key, int fallback, Range range);
    std::string text(const std::string& key, const std::string& fallback);
    /// The first choice is the default.
    std::string choice(const std::string& key, const std::vector<std::string>& choices);
    std::vector<int> integers(const std::string& key, const std::vector<int>& fallback, Range range);
    /// Exactly as many as `fallback` has.
    std::vector<int> sized_integers(const std::string& key, const std::vector<int>& fallback, Range range);

    /// Lets the present keys stay unread. A stored config holds keys that only training reads.
    void trust_present_keys();

    /// Call after every reader has had its turn.
    void reject_unread_keys() const;

    [[nodiscard]] const std::map<std::string, Value>& values() const { return values_; }

private:
    template <class T>
    const T& read(const std::string& key, const T& fallback, const char* kind);

    std::map<std::string, Value> values_;
    std::set<std::string> read_keys_;
};

/// The names of the configs that ship with the program, such as "scout" and "classify/tuned".
std::vector<std::string> bundled_configs(std::string_view ending = ".toml");

/// The file that a user means by `name`: a path from the folder `beside` or, without an ending, a bundled config.
fs::path find_config(const fs::path& name, const fs::path& beside = {}, std::string_view ending = ".toml");

}  // namespace nodulekit
