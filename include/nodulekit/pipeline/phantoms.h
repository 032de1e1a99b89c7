#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/phantom.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct PhantomOptions {
    fs::path out;
    int count = 1;
    int nodules = PhantomSettings().nodules;
    double scale = PhantomSettings().scale;
    /// A file ending, or "case" for prepared cases.
    std::string format = default_format();
    CommonOptions common = {};

    /// MetaImage, as LUNA16 has it, in a build that can write it.
    static std::string default_format();
};

/// Writes the scans, the three tables that `evaluate` needs, and `kinds.csv`.
void write_phantoms(const PhantomOptions& options);

/// A phantom as a labelled case.
Case phantom_case(Phantom phantom);

}  // namespace nodulekit
