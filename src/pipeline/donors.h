#pragma once

#include "nodulekit/base/config.h"
#include "nodulekit/data/split.h"
#include "nodulekit/sampling/donor.h"

namespace nodulekit {

struct DonorSettings {
    explicit DonorSettings(Config& config);

    /// A folder of crops; empty to take donors from the training scans.
    std::string folder;
    /// LUNA16 subsets whose patients give no crop.
    std::vector<int> held_out_subsets;
};

/// No donor comes from a patient of the validation or test scans.
std::vector<Donor> gather_donors(const DonorSettings& settings, const Split& split);

}  // namespace nodulekit
