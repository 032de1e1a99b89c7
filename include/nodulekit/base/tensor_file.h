#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "nodulekit/base/files.h"

namespace nodulekit {

enum class ElementType { u8, i16, i64, f32 };

struct StoredTensor {
    ElementType type = ElementType::f32;
    std::vector<std::int64_t> shape;
    /// Row-major elements. Sharing the pointer keeps their owner, or the file's mapping, alive.
    std::shared_ptr<void> data;

    [[nodiscard]] std::size_t byte_count() const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// A safetensors file: named arrays and text metadata.
struct TensorFile {
    StoredTensors tensors;
    std::map<std::string, std::string> metadata;

    /// Maps the file and checks every offset; reads no element.
    static TensorFile open(const fs::path& path);
    void save(const fs::path& path) const;
};

}  // namespace nodulekit
