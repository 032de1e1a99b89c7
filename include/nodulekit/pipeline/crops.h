#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/case.h"

namespace nodulekit {

/// A small piece of a scan around one nodule, aligned to the patient.
struct NoduleCrop {
    std::string series;
    std::uint32_t patient_group = 0;
    /// Its LUNA16 subset, or -1.
    int subset = -1;
    Nodule nodule;
    CtVolume hu;
    Mask outline;
};

/// A folder with `index.csv` (columns `file`, `seriesuid`, and optionally `patient_id`, `luna_subset` and
/// `diameter_mm`), and each file under `image/` and `mask/`. Or the single file that `pack_crops` makes of one.
std::vector<NoduleCrop> read_crops(const fs::path& path);

/// For builds that cannot read image files.
void pack_crops(const std::vector<NoduleCrop>& crops, const fs::path& path);

}  // namespace nodulekit
