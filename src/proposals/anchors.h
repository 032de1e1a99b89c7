#pragma once

#include "nodulekit/base/config.h"
#include "nodulekit/base/random.h"
#include "nodulekit/detect/boxes.h"
#include "nodulekit/detect/detector.h"

/// Nodules to training targets, and network outputs back to boxes, for both heads. Lengths are in a crop's voxels.
namespace nodulekit::proposals {

constexpr int anchor_stride = 4;

/// The shift of the centre in units of the reference's size, then the logarithms of the ratios of the sizes.
using Offsets = std::array<float, 6>;

struct Prediction {
    float logit;
    Offsets offsets;
};

struct Target {
    /// 1 for a nodule, 0 for background, and -1 for neither.
    float label;
    /// 1 for the background anchors among which the hardest are sought.
    float drawn;
    Offsets offsets;
};

Offsets encode(const Cuboid& box, const Cuboid& reference);
ScoredCuboid decode(const Prediction& prediction, const Cuboid& reference);

struct Truth {
    Cuboid box;
    bool excluded;
};

struct Anchors {
    explicit Anchors(Config& config);

    /// Anchors are numbered by cell, in a volume's order, and then by size.
    [[nodiscard]] std::size_t count(int side) const;
    [[nodiscard]] Cuboid at(std::size_t number, int side) const;

    /// The labels that reach into a crop. A nodule whose centre lies outside is excluded.
    [[nodiscard]] std::vector<Truth> truths_in(const Labels& labels, const Grid& crop) const;
    [[nodiscard]] Finding finding_of(const ScoredCuboid& box, const Grid& grid) const;
    void assign(const std::vector<Truth>& truths, int side, Random& random, std::span<Target> targets) const;

    std::vector<int> sizes;
    /// What a nodule's box is wider than the nodule.
    double border;
    double positive_iou;
    double negative_iou;
    int negatives_drawn;
    double suppression_iou;
};

}  // namespace nodulekit::proposals
