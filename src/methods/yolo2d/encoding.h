#pragma once

#include "nodulekit/detect/boxes.h"
#include "nodulekit/detect/detector.h"

/// Boxes on a slice to training targets, and network outputs back to boxes. Lengths are in pixels.
namespace nodulekit::yolo2d {

constexpr int finest_stride = 8;
constexpr int coarsest_stride = 32;
constexpr int anchors_per_scale = 3;

struct Prediction {
    /// The logits of the centre's place within its cell.
    std::array<float, 2> place;
    /// The logarithms of the width and height over the anchor's.
    std::array<float, 2> size;
    float object;
    float nodule;
};

struct Target {
    /// From 0 to 1.
    std::array<float, 2> place;
    std::array<float, 2> size;
    /// 1 for a nodule, 0 for background, and -1 for neither.
    float object;
};

struct SliceTruth {
    std::vector<Cuboid> nodules;
    /// Excluded findings, and the tips of nodules, which are too small to tell from a vessel.
    std::vector<Cuboid> unclear;
};

/// From one slice of `nodule_shares`.
SliceTruth truth_of(const Volume<float>& shares, int slice);

/// The anchors over one input. They are numbered by scale, the finest first, then by cell, then by size.
class Layout {
public:
    /// `sides` ascend, three to a scale.
    Layout(std::vector<float> sides, const Index& size);

    [[nodiscard]] std::size_t count() const { return starts_.back(); }
    /// A nodule goes to the anchor nearest its size, in the cell of its centre. Other anchors on it are left out.
    void encode(const SliceTruth& truth, std::span<Target> targets) const;
    [[nodiscard]] ScoredCuboid decode(const Prediction& prediction, std::size_t number) const;

private:
    [[nodiscard]] std::size_t number_at(const VoxelPoint& point, std::size_t anchor) const;

    std::vector<float> sides_;
    Index size_;
    std::vector<std::size_t> starts_{0};
};

}  // namespace nodulekit::yolo2d
