#pragma once

#include <optional>
#include <string>

#include "nodulekit/data/measurement.h"

namespace nodulekit {

/// A real nodule, ready to be transplanted.
struct Donor {
    std::string series;
    Nodule nodule;
    CtVolume hu;
    /// How much of each voxel comes along: 1 inside the outline, fading to 0 just outside. On the grid of `hu`.
    Volume<float> share;
    /// The lung around it.
    float background_hu = 0;
    /// For a nodule on the pleura, the way from its centre to the wall, in the axial plane.
    std::optional<Vector> to_wall_mm;
    /// The shift from the nodule to a piece of plain lung of its size, if the crop holds one.
    std::optional<Vector> to_plain_lung_mm;
    /// How much of each voxel is nodule. On the grid of `hu`.
    Volume<float> outline = {};
    std::optional<Texture> texture = std::nullopt;
};

/// The typical HU of the lung in a crop.
float lung_background(const CtVolume& hu);

/// From an aligned crop and the nodule's outline on the same grid.
Donor make_donor(std::string series, const Nodule& nodule, CtVolume hu, const Mask& outline);

/// From a label without an outline: what is denser than lung inside its ball. Nothing if that is empty.
std::optional<Donor> cut_donor(const Case& scan, const Nodule& nodule);

}  // namespace nodulekit
