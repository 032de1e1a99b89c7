#include "methods/scout/settings.h"

#include "methods/scout/encoding.h"
#include "nodulekit/base/error.h"

namespace nodulekit::scout {

ProposerSettings::ProposerSettings(Config& config)
    : spacing_mm(config.number("proposer.spacing_mm", 1, {0.4, 4})),
      widths(config.sized_integers("proposer.widths", {16, 48, 64}, {1, 1024})),
      crop(config.integer("proposer.crop", 48, {16, 256})),
      batch(config.integer("proposer.batch", 8, {2, 4096})),
      max_tile_voxels(1e6 * config.number("proposer.tile_megavoxels", 40, {0.1, 1000})) {
    if (crop % coarsest_stride != 0) {
        throw UsageError("'proposer.crop' is {}, but must be a multiple of {}", crop, coarsest_stride);
    }
}

RescorerSettings::RescorerSettings(Config& config)
    : spacing_mm(config.number("rescorer.spacing_mm", 0.8, {0.2, 4})),
      widths(config.sized_integers("rescorer.widths", {16, 48, 96, 128}, {1, 1024})),
      batch(config.integer("rescorer.batch", 32, {2, 4096})),
      candidates(config.integer("rescorer.candidates", 32, {1, 100})),
      views(config.integer("rescorer.views", 4, {1, 8})),
      weight(config.number("rescorer.weight", 0.5, {0, 1})) {}

}  // namespace nodulekit::scout
