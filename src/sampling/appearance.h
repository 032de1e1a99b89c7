#pragma once

#include "nodulekit/sampling/sampler.h"

namespace nodulekit {

/// Changes a crop's sharpness, noise and calibration at random.
void vary_appearance(Volume<float>& hu, double slice_mm, const SamplerSettings& settings, Random& random);

}  // namespace nodulekit
