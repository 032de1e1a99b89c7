#include "nodulekit/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "nodulekit/base/text.h"

namespace nodulekit::log {
namespace {

std::atomic<Level>& threshold() {
    static std::atomic<Level> level = Level::info;
    return level;
}

spdlog::logger make_logger() {
    spdlog::logger logger("nodulekit", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    // On a terminal, a message first wipes the progress bar that may be on its line.
    logger.set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%v" : "%v");
    return logger;
}

}  // namespace

void set_level(Level level) { threshold() = level; }

bool enabled(Level level) { return level >= threshold(); }

void write(Level level, std::string_view message) {
    static spdlog::logger logger = make_logger();
    constexpr std::array prefixes{"debug: ", "", "warning: ", "error: "};
    if (enabled(level)) {
        logger.log(spdlog::level::info, prefixes.at(static_cast<std::size_t>(level)) + printable(message));
    }
}

}  // namespace nodulekit::log
