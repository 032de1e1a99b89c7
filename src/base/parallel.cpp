#include "nodulekit/base/parallel.h"

#include <omp.h>

#include <atomic>
#include <exception>
#include <mutex>

namespace nodulekit {

namespace {

std::atomic<int>& chosen_count() {
    static std::atomic<int> count = 0;
    return count;
}

bool& working_alone() {
    thread_local bool alone = false;
    return alone;
}

}  // namespace

void set_thread_count(int count) { chosen_count() = count; }

int thread_count() { return chosen_count() > 0 ? chosen_count().load() : omp_get_max_threads(); }

void work_alone() { working_alone() = true; }

// OpenMP, because LibTorch uses it: one pool of threads serves both.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
    if (count == 1 || working_alone() || omp_in_parallel() != 0) {
        // Outside a parallel region, so that the loops inside a lone piece of work get the threads.
        for (std::size_t i = 0; i < count; ++i) {
            work(i);
        }
        return;
    }
    std::mutex mutex;
    std::exception_ptr failure;
    std::atomic<std::size_t> failed_at = count;
#pragma omp parallel for schedule(dynamic) num_threads(thread_count())
    for (std::size_t i = 0; i < count; ++i) {
        try {
            if (i < failed_at) {
                work(i);
            }
        } catch (...) {
            const std::scoped_lock lock(mutex);
            if (i < failed_at) {
                failed_at = i;
                failure = std::current_exception();
            }
        }
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

void parallel_for(int count, const std::function<void(int)>& work) {
    parallel_for(static_cast<std::size_t>(count), [&](std::size_t i) { work(static_cast<int>(i)); });
}

}  // namespace nodulekit
