#pragma once

#include <cstddef>
#include <functional>

namespace nodulekit {

/// Threads for all parallel work, LibTorch's included. 0 means one for each core that the process may use.
void set_thread_count(int count);
int thread_count();

/// Makes the calling thread do its parallel work by itself. For background threads, which should not take every core.
void work_alone();

/// Calls `work(0)` to `work(count - 1)` across the threads, and rethrows the failure with the lowest index.
/// A call from inside another runs on its caller's thread alone.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);
void parallel_for(int count, const std::function<void(int)>& work);

}  // namespace nodulekit
