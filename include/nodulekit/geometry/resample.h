#pragma once

#include "nodulekit/geometry/volume.h"

namespace nodulekit {

/// Trilinear interpolation onto any grid. Beyond the edge of the source's outermost voxels, the result is `outside`.
/// Defined from int16 to int16 or float, and from float to float.
template <class Out, class In>
Volume<Out> resample(const Volume<In>& source, const Grid& target, Out outside);

/// The same scan on an aligned grid. Flipped and swapped axes are only reordered; oblique or tilted ones are
/// interpolated.
CtVolume align_to_patient(CtVolume scan);

/// The mean of each block of `factors` voxels.
CtVolume shrink(const CtVolume& source, const Index& factors);

/// Gaussian blur along one axis, in place. The edge voxels repeat.
void blur_axis(Volume<float>& volume, int axis, double sigma_voxels);

/// A copy of `box`, which lies inside the source.
template <class T>
Volume<T> crop(const Volume<T>& source, const Box& box) {
    Volume<T> result(source.grid().region(box));
    Box{{}, {1, box.size().y, box.size().z}}.for_each(
        [&](const Index& i) { std::copy_n(&source[box.begin + i], box.size().x, &result[i]); });
    return result;
}

}  // namespace nodulekit
