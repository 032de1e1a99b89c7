#pragma once

#include "nodulekit/detect/model.h"

namespace nodulekit {

/// MONAI's lung nodule detector as a `retinanet` model: from its name on the hub, its bundle's folder, or its weights'
/// file. Nothing for anything else.
std::optional<Model> open_monai_bundle(const fs::path& chosen);

}  // namespace nodulekit
