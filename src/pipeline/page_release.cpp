#include "pipeline/page_release.h"

#include <sys/mman.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>

namespace nodulekit {
namespace {

/// A smaller set is quicker left alone.
constexpr std::size_t large_set_bytes = std::size_t{4} << 30;

template <class T>
void release(const Volume<T>& mapped) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* start = mapped.storage().get();
    std::size_t bytes = mapped.voxels().size_bytes();
    if (std::align(page, page, start, bytes) != nullptr) {
        madvise(start, bytes / page * page, MADV_DONTNEED);
    }
}

}  // namespace

std::jthread keep_releasing_pages(const std::vector<Case>& cases) {
    std::size_t bytes = 0;
    std::ranges::for_each(cases, [&](const Case& scan) { bytes += scan.hu.voxels().size_bytes(); });
    if (bytes < large_set_bytes) {
        return {};
    }
    return std::jthread([&cases](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any pause;
        while (!pause.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
            for (const Case& scan : cases) {
                release(scan.hu);
                release(scan.lungs);
            }
        }
    });
}

}  // namespace nodulekit
