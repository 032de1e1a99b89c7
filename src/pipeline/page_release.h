#pragma once

#include <thread>

#include "nodulekit/data/case.h"

namespace nodulekit {

/// Until the result is destroyed, hands the pages of a large set of cases back to the system every second. They stay in
/// its file cache, but no longer pile up in the process's resident memory, which schedulers hold against a job. The
/// cases must come from `load_case`, unchanged, and outlive the result.
[[nodiscard]] std::jthread keep_releasing_pages(const std::vector<Case>& cases);

}  // namespace nodulekit
