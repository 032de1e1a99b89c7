#pragma once

#include "nodulekit/geometry/morphology.h"

/// The steps of `segment_lungs`. All work on the coarse grid.
namespace nodulekit::lungs {

/// The patient's tissue, without the table, blankets or thin tubes.
Mask find_body(const CtVolume& hu);

/// Aerated lung with its airways: the air inside the body that looks like lung. Empty where there is none.
Mask find_lung_air(const CtVolume& hu, const Mask& body);

/// Clears the trachea and the main bronchi from `air`.
void remove_airways(const CtVolume& hu, double midline_x, Mask& air);

/// Turns the ones of `air` into `right_lung` and `left_lung`.
void label_sides(const CtVolume& hu, double midline_x, Mask& air);

}  // namespace nodulekit::lungs
