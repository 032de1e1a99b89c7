#include "nodulekit/base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace nodulekit {

namespace {

constexpr std::size_t large_bytes = std::size_t{4} << 20;
constexpr std::size_t line_bytes = 64;

}  // namespace

void* allocate_aligned(std::size_t count) {
    auto* start = static_cast<unsigned char*>(::operator new(count + line_bytes));
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    if (count >= large_bytes / 2) {
        static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
        madvise(start - address % page, count + address % page, MADV_HUGEPAGE);
    }
    // The byte before the block says how far back the allocation starts.
    const std::size_t skipped = line_bytes - address % line_bytes;
    start[skipped - 1] = static_cast<unsigned char>(skipped);
    return start + skipped;
}

void free_aligned(void* block) {
    if (auto* bytes = static_cast<unsigned char*>(block)) {
        ::operator delete(bytes - bytes[-1]);
    }
}

std::shared_ptr<void> allocate_bytes(std::size_t count) {
    if (count < large_bytes) {
        return {::operator new(count), [](void* block) { ::operator delete(block); }};
    }
    void* block = mmap(nullptr, count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        throw std::bad_alloc();
    }
    madvise(block, count, MADV_HUGEPAGE);
    return {block, [count](void* mapped) { munmap(mapped, count); }};
}

}  // namespace nodulekit
