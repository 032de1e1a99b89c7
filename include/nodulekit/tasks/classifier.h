#pragma once

#include "nodulekit/base/library.h"
#include "nodulekit/data/raster.h"
#include "nodulekit/detect/method.h"

namespace nodulekit {

/// A lesion to classify.
struct Region {
    Raster picture;
    /// 0 where it is not known.
    double diameter_mm = 0;
    bool malignant = false;
    std::uint32_t patient_group = 0;
    /// Its file, or its series and place.
    std::string name = {};
    /// Empty for a picture.
    std::string series = {};
};

using RegionList = std::vector<const Region*>;

/// What a classifier is shown.
struct RegionShape {
    explicit RegionShape(Config& config);

    friend auto operator<=>(const RegionShape&, const RegionShape&) = default;

    int side;
    /// The width of a picture that is cut from CT.
    double field_mm;
    bool with_diameter;
};

/// The probability that each region is malignant.
using Classifier = std::function<std::vector<double>(const RegionList&)>;

struct ClassifierMethod {
    /// The job has no scans.
    std::function<void(const RegionList&, TrainingJob)> train;
    /// Refuses missing, surplus or misshapen tensors.
    std::function<Classifier(const StoredTensors&, const Compute&)> load;
};

/// Reads the network's and the trainer's keys.
extern Supplied<ClassifierMethod(Config&)> make_classifier_method;

}  // namespace nodulekit
