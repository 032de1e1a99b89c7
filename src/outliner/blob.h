#pragma once

#include "nodulekit/data/case.h"

namespace nodulekit::outliner {

/// The part of the network's answer that belongs to the nodule in the middle of its crop.
class Blob {
public:
    /// `inside` is each voxel's share of nodule.
    explicit Blob(Volume<float> inside);

    /// Where to look next, and how widely, to see all of it.
    [[nodiscard]] const Nodule& extent() const { return extent_; }

    /// The scan's most likely voxels, as many as make up the volume. A fixed threshold would gain or lose whole slices.
    [[nodiscard]] Mask on_voxels_of(const Grid& scan) const;

private:
    Volume<float> inside_;
    Nodule extent_;
    double volume_mm3_ = 0;
};

}  // namespace nodulekit::outliner
