#pragma once

#include <optional>

#include "nodulekit/base/random.h"
#include "nodulekit/sampling/donor.h"

namespace nodulekit {

/// Where, and how turned and scaled, a donor sits in a host.
struct Graft {
    const Donor* donor = nullptr;
    WorldPoint centre;
    /// What one millimetre along each of the donor's axes becomes in the host.
    Grid::Steps axes;
    /// Below 1 the nodule is fainter, towards ground glass.
    float contrast = 1;
    /// A decoy carries plain lung under the nodule's outline. It has the seam of a transplant and is no nodule.
    bool decoy = false;

    /// A grid of the host, as it lies in the donor's own scan.
    [[nodiscard]] Grid in_donor(const Grid& grid, const Vector& shift_mm = {}) const;
    [[nodiscard]] Nodule nodule() const {
        return {centre, donor->nodule.diameter_mm * std::cbrt(std::abs(dot(axes[0], cross(axes[1], axes[2]))))};
    }
};

/// A place for `donor` at or near `start`: on the pleura for a donor that grew there and for some others, otherwise in
/// the lung. Nothing where `start` does not suit, or the place is taken by one of `labels`.
std::optional<Graft> place_graft(const Case& host, const Labels& labels, const Donor& donor, const WorldPoint& start,
                                 double scale, Random& random);

/// Blends a graft into voxels on any grid. `slice_mm` is the slice thickness that they show: a donor from thinner
/// slices is blurred to match.
void blend_graft(const Graft& graft, double slice_mm, Volume<float>& hu);

/// Blurs along the third axis, so that slices of `from_mm` look like slices of `to_mm`.
void thicken_slices(Volume<float>& hu, double from_mm, double to_mm);

}  // namespace nodulekit
