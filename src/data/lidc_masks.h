#pragma once

#include "nodulekit/data/lidc.h"

namespace nodulekit::lidc {

/// The voxels of `scan` that at least half of the marks' readers enclosed, over the smallest box that holds them.
/// Nothing if there are none.
std::optional<Mask> consensus_mask(const std::vector<const Mark*>& marks, const SliceGeometry& geometry,
                                   const Grid& scan);

}  // namespace nodulekit::lidc
