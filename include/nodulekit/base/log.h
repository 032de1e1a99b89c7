#pragma once

#include <format>
#include <string_view>
#include <utility>

/// Messages for a person, on stderr. Results never go through here.
namespace nodulekit::log {

enum class Level { debug, info, warning, error };

void set_level(Level level);
bool enabled(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void debug(std::format_string<Args...> message, Args&&... args) {
    write(Level::debug, std::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void info(std::format_string<Args...> message, Args&&... args) {
    write(Level::info, std::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warning(std::format_string<Args...> message, Args&&... args) {
    write(Level::warning, std::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void error(std::format_string<Args...> message, Args&&... args) {
    write(Level::error, std::format(message, std::forward<Args>(args)...));
}

}  // namespace nodulekit::log
