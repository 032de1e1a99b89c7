#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/lidc.h"

namespace nodulekit::lidc {

/// Nothing for XML of another kind, such as the reads of radiographs.
std::optional<Reading> read_xml(const fs::path& path);

}  // namespace nodulekit::lidc
