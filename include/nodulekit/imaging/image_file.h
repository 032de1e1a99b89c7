#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/geometry/volume.h"

/// MetaImage, NIfTI and NRRD, by the file's ending.
namespace nodulekit {

/// False in the cluster build, where the functions below refuse.
bool has_image_formats();

/// In HU and LPS, on the file's own grid. Padding becomes air.
CtVolume read_image_file(const fs::path& path);

/// Whether the axes are not at right angles, as a tilted gantry leaves them.
inline bool is_sheared(const Grid& grid) {
    const Vector spacing = grid.spacing_mm();
    return grid.voxel_volume_mm3() < (1 - 1e-7) * spacing.x * spacing.y * spacing.z;
}

/// Refuses a sheared grid, which ITK would silently square up.
void write_image_file(const CtVolume& volume, const fs::path& path);

}  // namespace nodulekit
