#pragma once

#include <span>

#include "nodulekit/base/files.h"
#include "nodulekit/data/case.h"

namespace nodulekit {

/// A PNG with a panel for each finding, up to twelve: its axial slice, ringed, and a magnified inset. Without findings
/// it shows the middle of the lungs.
void draw_findings(const Case& scan, std::span<const Finding> findings, const fs::path& path);

/// A PNG of slices through the lung labels, to check a segmentation by eye.
void draw_lungs(const Case& scan, const fs::path& path);

}  // namespace nodulekit
