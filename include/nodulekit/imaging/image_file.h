#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/geometry/volume.h"

/// MetaImage, NIfTI and NRRD, by the file's ending.
namespace nodulekit {

/// False in the cluster build, where the functions below refuse.
bool has_image_formats();

/// In HU and LPS, on the file's own grid. Padding becomes air.
CtVolume read_image_file(const fs::path& path);

void write_image_file(const CtVolume& volume, const fs::path& path);

}  // namespace nodulekit
