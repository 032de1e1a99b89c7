#pragma once

#include <deque>
#include <functional>
#include <future>

#include "nodulekit/base/parallel.h"

namespace nodulekit {

/// Builds the batches of the coming steps in the background, each on one thread.
template <class Batch>
class Prefetcher {
public:
    /// With a `depth` of 0, each batch is built when it is asked for, by all threads.
    Prefetcher(int depth, std::function<Batch(long)> build) : depth_(depth), build_(std::move(build)) {}

    /// Steps are consecutive, except after `discard`.
    Batch take(long step) {
        if (depth_ == 0) {
            return build_(step);
        }
        while (std::ssize(coming_) <= depth_) {
            coming_.push_back(std::async(std::launch::async, [this, later = step + std::ssize(coming_)] {
                work_alone();
                return build_(later);
            }));
        }
        Batch batch = coming_.front().get();
        coming_.pop_front();
        return batch;
    }

    /// Waits for the background threads and drops their batches. Call it before changing what batches are built from.
    void discard() { coming_.clear(); }

private:
    int depth_;
    std::function<Batch(long)> build_;
    std::deque<std::future<Batch>> coming_;
};

}  // namespace nodulekit
