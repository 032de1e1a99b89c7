#pragma once

#include <optional>

#include "nodulekit/base/config.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct TextureOptions {
    fs::path exemplar;
    fs::path out;
    /// White where the exemplar is damaged. Without a `size`, the result is the exemplar with that part repaired.
    fs::path mask = {};
    /// Width and height.
    std::optional<std::pair<int, int>> size = std::nullopt;
    /// A safetensors file, or a model on the hub.
    std::string weights = "timm/vgg19.tv_in1k";
    Config config = {};
    CommonOptions common = {};
};

/// Writes `texture.png`, `loss.csv` and `loss.svg`.
void make_texture(TextureOptions options);

}  // namespace nodulekit
