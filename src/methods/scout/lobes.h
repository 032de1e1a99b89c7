#pragma once

#include "nodulekit/detect/detector.h"

namespace nodulekit::scout {

/// A long or lobed nodule can draw a mark on each lobe, and none in its middle. Marks that touch, or that lie close
/// with solid tissue between them, become one: it has the first one's score, and lies at their weighted centre.
std::vector<Finding> merge_lobes(const CtVolume& hu, const std::vector<Finding>& ordered);

}  // namespace nodulekit::scout
