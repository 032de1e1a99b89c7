#pragma once

#include <span>

#include "nodulekit/base/files.h"
#include "nodulekit/data/result.h"

namespace nodulekit {

struct GreyScale {
    double black_hu;
    double white_hu;
};

constexpr GreyScale lung_window{-1350, 150};

/// One slice as a `data:` address that a page can show.
std::string jpeg_uri(const Volume<float>& hu, const GreyScale& scale);

/// A PNG with a panel for each finding, up to twelve: its axial slice, ringed, and a magnified inset. Without findings
/// it shows the middle of the lungs.
void draw_findings(const Case& scan, std::span<const ReportedFinding> findings, const fs::path& path);

/// A PNG of slices through the lung labels, to check a segmentation by eye.
void draw_lungs(const Case& scan, const fs::path& path);

}  // namespace nodulekit
