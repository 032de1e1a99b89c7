#pragma once

#include "nodulekit/base/files.h"

namespace nodulekit {

/// Writes the labels of the prepared cases in `folder` as LUNA16's tables, with the readers' ratings beside them, into
/// its subfolder `labels`. LIDC comes with no such tables, and `evaluate` needs them.
void write_reader_tables(const fs::path& folder, bool force);

}  // namespace nodulekit
