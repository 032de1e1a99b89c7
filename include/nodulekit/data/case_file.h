#pragma once

#include <string_view>

#include "nodulekit/base/files.h"
#include "nodulekit/data/case.h"

namespace nodulekit {

constexpr std::string_view case_extension = ".safetensors";

/// `source` identifies what the case was made from, so that a rerun can tell whether it is up to date.
void save_case(const Case& scan, const fs::path& path, std::string_view source = "");

/// Maps the file: voxels are read from disk only where they are used.
Case load_case(const fs::path& path);

std::string case_source(const fs::path& path);

/// False for a sound safetensors file of another kind, such as a model. A damaged one counts, so that it gets its
/// error.
bool is_case_file(const fs::path& path);

}  // namespace nodulekit
