#pragma once

#include "nodulekit/data/case.h"

namespace nodulekit {

enum class Texture { solid, part_solid, ground_glass };
constexpr std::array<std::string_view, 3> texture_names{"solid", "part-solid", "ground-glass"};

inline std::string_view name_of(Texture texture) { return texture_names.at(static_cast<std::size_t>(texture)); }

/// LIDC's readers rate from 1, non-solid, through 3, part-solid, to 5, solid.
Texture texture_of_rating(double rating);

/// One nodule's voxels.
struct Outline {
    /// Over a box of the scan's own voxels. At least one is set.
    Mask mask;
    Texture texture = Texture::solid;
};

struct Measurement {
    /// The greatest width on any axial slice, and the width at right angles to it on that slice.
    double long_axis_mm = 0;
    double short_axis_mm = 0;
    double volume_mm3 = 0;
    double mean_hu = 0;
    Texture texture = Texture::solid;
};

/// `hu` is aligned to the patient.
Measurement measure(const CtVolume& hu, const Outline& outline);

/// Of the ball with this volume, which is how LUNA16 gives sizes.
double diameter_of_volume(double volume_mm3);

/// The overlap of two masks on one lattice, from 0 to 1.
double dice(const Mask& a, const Mask& b);

}  // namespace nodulekit
