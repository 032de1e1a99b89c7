#pragma once

#include "nodulekit/base/files.h"
#include "nodulekit/data/measurement.h"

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
    std::optional<Texture> texture = std::nullopt;
    /// As LIDC's readers rate it, from 1 to 5.
    std::optional<double> malignancy = std::nullopt;
};

/// A folder with `index.csv` and each file under `image/` and `mask/`, or the single file that `pack_crops` makes of
/// one. A `subset` other than -1 keeps the crops of that LUNA16 subset. Refuses to return none.
std::vector<NoduleCrop> read_crops(const fs::path& path, int subset = -1);

/// For builds that cannot read image files.
void pack_crops(const std::vector<NoduleCrop>& crops, const fs::path& path);

}  // namespace nodulekit
