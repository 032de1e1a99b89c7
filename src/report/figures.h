#pragma once

#include "nodulekit/data/result.h"

/// Pictures of a scan, as HTML.
namespace nodulekit::report {

/// The chest from the front and from the side, with the findings numbered.
std::string locator(const MeasuredScan& measured);

/// Axial slices of the whole lungs, from the head down, with the findings outlined.
std::string chest_slices(const MeasuredScan& measured);

/// Magnified slices through a place, up to `each_side` either side of it in each plane. Without a mask it gets a ring.
std::string three_planes(const Case& scan, const Nodule& place, const Mask* mask, int each_side);

}  // namespace nodulekit::report
