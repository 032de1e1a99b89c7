#pragma once

#include "nn/blocks.h"
#include "proposals/anchors.h"

namespace nodulekit::proposals {

/// A box in one sample of a batch.
struct Region {
    std::int64_t sample;
    Cuboid box;
};

/// The maximum in each of `bins` cubed parts of the cells that each region touches, as [regions, bins^3, channels].
at::Tensor pool_regions(const at::Tensor& maps, const std::vector<Region>& regions, int bins);

struct HeadSettings {
    explicit HeadSettings(Config& config);

    int bins;
    std::vector<int> units;
    double positive_iou;
    double negative_iou;
    /// The share of the run after which it joins the loss; 1 leaves it out.
    double joins_at;
    int regions_per_crop;
    /// The best proposals of a scan, which it scores at detection.
    int candidates;
};

struct HeadExamples {
    std::vector<Region> regions;
    std::vector<Target> targets;

    /// From one crop: its nodules' own boxes and the proposals on them, up to half of the quota, then the best-scored
    /// proposals on the background.
    void add(std::int64_t sample, const std::vector<ScoredCuboid>& proposals, const std::vector<Truth>& truths,
             const HeadSettings& settings);
};

/// The false-positive head: scores a proposal, and corrects its box, from the features inside it.
class RoiHeadImpl : public torch::nn::Module {
public:
    RoiHeadImpl(int channels, const HeadSettings& settings);

    /// From `pool_regions` to a `Prediction` for each region.
    at::Tensor forward(const at::Tensor& pooled);

private:
    torch::nn::Linear first_;
    torch::nn::Linear second_;
    torch::nn::Linear output_;
};
TORCH_MODULE(RoiHead);

}  // namespace nodulekit::proposals
