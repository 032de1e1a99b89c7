#pragma once

#include <cstddef>
#include <memory>

namespace nodulekit {

/// Uninitialised memory. Large blocks use huge pages: first touching a scan's ordinary pages costs more than reading
/// it.
std::shared_ptr<void> allocate_bytes(std::size_t count);

/// Uninitialised memory from the heap, on a cache line, for buffers that come and go at every step. glibc's own aligned
/// blocks are not used again for a request of the same size, so the heap would grow to several times what is in use.
void* allocate_aligned(std::size_t count);
void free_aligned(void* block);

}  // namespace nodulekit
