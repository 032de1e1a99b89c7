#include "nodulekit/base/progress.h"

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>
#include <mutex>

#include "nodulekit/base/log.h"

namespace nodulekit {

namespace option = indicators::option;

struct ProgressBar::State {
    indicators::ProgressBar bar{option::BarWidth{24}, option::ShowPercentage{true}, option::Stream{std::clog}};
    std::mutex mutex;
    Stopwatch clock;
    double already_done = 0;
    double drawn_at_s = 0;
};

ProgressBar::ProgressBar(const std::string& title, double already_done) {
    if (isatty(STDERR_FILENO) != 0 && log::enabled(log::Level::info)) {
        state_ = std::make_unique<State>();
        state_->already_done = already_done;
        state_->bar.set_option(option::PrefixText{title + " "});
    }
}

ProgressBar::~ProgressBar() { clear(); }

void ProgressBar::clear() const {
    if (state_) {
        std::clog << "\r\033[K" << std::flush;
    }
}

void ProgressBar::update(double share_done, const std::string& status) {
    if (!state_) {
        return;
    }
    const std::scoped_lock lock(state_->mutex);
    const double now_s = state_->clock.seconds();
    if (now_s - state_->drawn_at_s < 0.2 || share_done <= state_->already_done || share_done >= 1) {
        return;
    }
    state_->drawn_at_s = now_s;
    const auto left_s = static_cast<long>(now_s * (1 - share_done) / (share_done - state_->already_done));
    state_->bar.set_option(option::PostfixText{
        std::format("{}:{:02}:{:02} left  {}", left_s / 3600, left_s / 60 % 60, left_s % 60, status)});
    state_->bar.set_progress(static_cast<std::size_t>(100 * share_done));
}

}  // namespace nodulekit
