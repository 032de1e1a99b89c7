#pragma once

#include "nodulekit/data/case.h"

namespace nodulekit {

/// Checks that a scan is a chest CT in Hounsfield units, aligns it to the patient and finds its lungs.
Case prepare_case(Scan scan);

}  // namespace nodulekit
