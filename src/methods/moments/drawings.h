#pragma once

#include "methods/moments/classifier.h"
#include "methods/moments/kernels.h"
#include "nodulekit/sampling/sampler.h"

namespace nodulekit::moments {

/// `clusters.svg` and, in a build that makes pictures, `kernels.svg` and `responses.svg`.
void draw_model(const Bank& bank, const PixelClassifier& classifier, const Sampler& sampler, double spacing_mm,
                const fs::path& folder);

}  // namespace nodulekit::moments
