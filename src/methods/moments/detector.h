#pragma once

#include "methods/moments/classifier.h"
#include "methods/moments/windows.h"
#include "nn/device.h"

namespace nodulekit::moments {

struct ScanSettings {
    explicit ScanSettings(Config& config);

    double spacing_mm;
    double max_gap_mm;
    Windows windows;
};

class WindowDetector : public Detector {
public:
    WindowDetector(const Filters& filters, ScanSettings settings, const nn::Device& device);

    [[nodiscard]] std::vector<Finding> detect(const Case& scan) const override;
    [[nodiscard]] std::optional<UnitJudgements> judge_units(const Case& scan, const Labels& labels) const override;

    /// 1 for each pixel whose nearest kept centre is a nodule's. Beyond the slices' edges lies 0 HU.
    [[nodiscard]] Mask classify(const Volume<float>& hu) const;

private:
    /// Those in the lungs.
    [[nodiscard]] Mask nodule_pixels(const Case& scan, const Mask& lungs) const;
    [[nodiscard]] Mask lungs_of(const Case& scan) const;

    ScanSettings settings_;
    at::Tensor weights_;
    at::Tensor biases_;
    std::int64_t nodule_count_;
};

/// A matrix as an fp32 tensor of its own.
at::Tensor to_tensor(const Points& matrix);

}  // namespace nodulekit::moments
