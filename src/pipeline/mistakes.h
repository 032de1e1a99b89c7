#pragma once

#include "nodulekit/pipeline/evaluate.h"

namespace nodulekit {

/// A page that shows each score's missed nodules and worst false positives in `scans`. Only the scans that it needs are
/// read, one at a time.
std::string draw_mistakes(const std::vector<Score>& scores, std::span<const fs::path> scans);

}  // namespace nodulekit
