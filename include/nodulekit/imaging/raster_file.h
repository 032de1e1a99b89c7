#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/raster.h"

namespace nodulekit {

/// What becomes 0 to 255: the whole range of a picture's type, or the range of its own values.
enum class Levels { of_type, stretched };

/// PNG, JPEG, TIFF or grey DICOM, whatever the file's name.
Raster read_raster(const fs::path& path, Levels levels = Levels::of_type);

void write_png(const Raster& picture, const fs::path& path);

Raster resized(const Raster& picture, int width, int height);

}  // namespace nodulekit
