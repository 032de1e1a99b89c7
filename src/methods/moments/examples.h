#pragma once

#include "methods/moments/classifier.h"
#include "nodulekit/sampling/sampler.h"

namespace nodulekit::moments {

struct ExampleSettings {
    int per_class;
    int side;
    double spacing_mm;
    /// Otherwise all pixels are drawn from anywhere in the lungs.
    bool balanced;
};

Examples draw_examples(const Sampler& sampler, const ExampleSettings& settings, std::uint64_t seed);

/// The square of pixels around one of a slice's, which lies far enough inside.
Eigen::RowVectorXd patch_at(const Volume<float>& slice, const Index& pixel, int side);

}  // namespace nodulekit::moments
