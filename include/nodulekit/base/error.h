#pragma once

#include <format>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace nodulekit {

/// A failure that the user can act on. The message is one line that names the cause.
class Error : public std::runtime_error {
public:
    template <class... Args>
    explicit Error(std::format_string<Args...> message, Args&&... args)
        : std::runtime_error(std::format(message, std::forward<Args>(args)...)) {}
};

/// A mistake in the command line or the config, as opposed to the data.
class UsageError : public Error {
public:
    using Error::Error;
};

/// A sound image that is no chest CT. Beside a series that is one, it is skipped rather than failed.
class UnsuitableScan : public Error {
public:
    using Error::Error;
};

/// Runs `work`; a failure gains `context` (usually a file name) in front of its message.
template <class Work>
decltype(auto) with_context(std::string_view context, Work&& work) {
    try {
        return std::forward<Work>(work)();
    } catch (const UsageError& error) {
        throw UsageError("{}: {}", context, error.what());
    } catch (const UnsuitableScan& error) {
        throw UnsuitableScan("{}: {}", context, error.what());
    } catch (const std::exception& error) {
        throw Error("{}: {}", context, error.what());
    }
}

}  // namespace nodulekit
