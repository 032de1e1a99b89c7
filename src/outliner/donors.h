#pragma once

#include "nodulekit/base/random.h"
#include "nodulekit/sampling/donor.h"

namespace nodulekit::outliner {

/// A crop ends with its outline, but in a scan the next slice still shows a trace that readers leave out. This adds
/// one.
void add_end_traces(Donor& donor, Random& random);

/// A slightly oval ball as a scanner would show it. Unlike a reader's outline, its volume is exact.
Donor make_ball(Random& random);

}  // namespace nodulekit::outliner
