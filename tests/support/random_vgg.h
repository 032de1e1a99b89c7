#pragma once

#include "nodulekit/base/memory.h"
#include "nodulekit/base/random.h"
#include "nodulekit/base/tensor_file.h"
#include "support/support.h"

namespace nodulekit::test {

/// The first layers of a VGG-19, with seeded random weights.
inline void save_random_vgg(const fs::path& path) {
    Random random{0};
    TensorFile file;
    const auto add = [&](const std::string& name, std::vector<std::int64_t> shape, double scale) {
        StoredTensor& tensor = file.tensors[name] = {ElementType::f32, std::move(shape), nullptr};
        tensor.data = allocate_bytes(tensor.byte_count());
        std::generate_n(static_cast<float*>(tensor.data.get()), tensor.byte_count() / sizeof(float),
                        [&] { return static_cast<float>(random.uniform(-scale, scale)); });
    };
    int in = 3;
    for (const auto& [place, out] :
         {std::pair{0, 64}, {2, 64}, {5, 128}, {7, 128}, {10, 256}, {12, 256}, {14, 256}, {16, 256}, {19, 512}}) {
        add(std::format("features.{}.weight", place), {out, in, 3, 3}, std::sqrt(6.0 / 9 / in));
        add(std::format("features.{}.bias", place), {out}, 0.1);
        in = out;
    }
    file.save(path);
}

}  // namespace nodulekit::test
