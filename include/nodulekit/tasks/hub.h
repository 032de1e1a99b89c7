#pragma once

#include <string>

#include "nodulekit/base/files.h"
#include "nodulekit/base/library.h"

namespace nodulekit {

/// The cached copy of `file` in the model hub's repository "owner/name". It is downloaded once, and checked against the
/// hub's SHA-256 whenever it is used.
extern Supplied<fs::path(const std::string& repository, const std::string& file)> fetch_from_hub;

/// Whether a name that a user gave for weights means the hub: it reads "owner/name", and cannot be a mistyped path.
bool names_hub_model(const std::string& name);

}  // namespace nodulekit
