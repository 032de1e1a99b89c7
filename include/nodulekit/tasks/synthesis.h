#pragma once

#include <map>

#include "nodulekit/base/config.h"
#include "nodulekit/base/library.h"
#include "nodulekit/base/tensor_file.h"
#include "nodulekit/data/raster.h"

namespace nodulekit {

/// The weight of each term of the loss. A term of weight 0 is not computed.
struct TextureWeights {
    explicit TextureWeights(Config& config);

    double gram;
    double correlation;
    double diversity;
    double smoothness;
    double mrf;
};

/// The weighted terms, by name.
using LossTerms = std::map<std::string, double>;

/// A side must leave relu4_1 room for a patch.
constexpr int least_texture_side = 32;

struct SynthesisJob {
    Raster exemplar;
    /// Of the exemplar's size: not 0 where it is damaged, and so teaches nothing.
    Raster damage;
    /// Whether the result is the exemplar with its damage filled in, rather than a new picture.
    bool repairs = false;
    int width = 0;
    int height = 0;
    TextureWeights weights;
    int steps = 0;
    /// Of the first picture, where black to white is 1.
    double noise = 0;
    /// VGG's, as torchvision names them.
    fs::path network;
    std::string device;
    std::uint64_t seed = 0;
    std::function<void(const LossTerms&)> on_step;
};

extern Supplied<Raster(const SynthesisJob&)> synthesise;

}  // namespace nodulekit
