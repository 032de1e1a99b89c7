#pragma once

#include <cstddef>
#include <memory>

namespace nodulekit {

/// Uninitialised memory. Large blocks use huge pages: first touching a scan's ordinary pages costs more than reading
/// it.
std::shared_ptr<void> allocate_bytes(std::size_t count);

}  // namespace nodulekit
