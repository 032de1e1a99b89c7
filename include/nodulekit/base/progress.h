#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace nodulekit {

class Stopwatch {
public:
    [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/// A bar with the time left. It is drawn only where stderr is a terminal, and may be updated from any thread.
class ProgressBar {
public:
    /// `already_done` is the share that an earlier run did; it does not count towards the speed.
    explicit ProgressBar(const std::string& title, double already_done = 0);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    void update(double share_done, const std::string& status = "");
    /// Wipes it until the next update, so that something else can be printed.
    void clear() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace nodulekit
