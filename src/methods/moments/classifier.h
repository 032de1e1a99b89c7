#pragma once

#include "clustering/clustering.h"
#include "nodulekit/base/config.h"

namespace nodulekit::moments {

struct ClassifierSettings {
    explicit ClassifierSettings(Config& config);

    int components;
    /// Over 0, it replaces `components`: as many as hold this share of the variance.
    double energy;
    KMeansSettings k_means;
    double purity;
    /// Without labels, the pixels that are clustered are drawn as they come, and labels only say afterwards which
    /// cluster holds the most nodule pixels.
    bool labelled;
};

/// The patches around pixels, and whether each pixel is in a nodule.
struct Examples {
    Points patches;
    std::vector<bool> in_nodule;
};

/// One linear filter for each kept cluster. The nearest centre's filter answers highest.
struct Filters {
    Points weights;
    Eigen::VectorXd biases;
    /// The nodule clusters' filters come first.
    Eigen::Index nodule_count = 0;
};

/// From a patch to kernel responses, to principal components, to the class of the nearest kept centre.
struct PixelClassifier {
    /// Clusters `patches`, and takes each cluster's class from `examples`. Throws if that leaves a class without one.
    static PixelClassifier fit(const Points& kernels, const Points& patches, const Examples& examples,
                               const ClassifierSettings& settings, std::uint64_t seed);

    /// All but the choice of the nearest centre is linear, so it folds into a few small filters.
    [[nodiscard]] Filters fold(const Points& kernels) const;

    /// One row.
    Points mean;
    Points axes;
    Points centres;
    /// A row for each centre: its class (1 nodule, 0 other, -1 dropped), and the share of its pixels that were nodule.
    Points clusters;
};

}  // namespace nodulekit::moments
