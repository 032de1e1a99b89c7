#pragma once

#include "nodulekit/data/case.h"

namespace nodulekit {

struct LungSegmentation {
    /// `LungLabel`s on a grid of about 2 mm.
    Mask labels;
    std::vector<std::string> cautions;
};

/// Labels the left and right lung, without the trachea, and a margin around each that holds nodules on the pleura,
/// diaphragm and hilum. `scan` is aligned to the patient. Throws where it shows no lungs.
LungSegmentation segment_lungs(const CtVolume& scan);

}  // namespace nodulekit
