#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/raster.h"

namespace nodulekit {

/// PNG, JPEG, TIFF or grey DICOM, whatever the file's name. The whole range of its type becomes 0 to 255.
Raster read_raster(const fs::path& path);

void write_png(const Raster& picture, const fs::path& path);

Raster resized(const Raster& picture, int width, int height);

}  // namespace nodulekit
