#include "nodulekit/base/memory.h"

#include <sys/mman.h>

#include <new>

namespace nodulekit {

std::shared_ptr<void> allocate_bytes(std::size_t count) {
    if (count < (std::size_t{4} << 20)) {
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
