#include "proposals/roi_head.h"

#include "nn/bridge.h"

namespace nodulekit::proposals {
namespace {

/// At least one cell, and none outside the map.
Box cells_of(const Cuboid& box, const Index& size) {
    Box cells;
    for (int axis = 0; axis < 3; ++axis) {
        const auto edge = [&](double side) {
            return (box.centre[axis] + 0.5 + side * box.size[axis] / 2) / anchor_stride;
        };
        cells.begin[axis] = std::clamp(static_cast<int>(std::floor(edge(-1))), 0, size[axis] - 1);
        cells.end[axis] = std::clamp(static_cast<int>(std::ceil(edge(1))), cells.begin[axis] + 1, size[axis]);
    }
    return cells;
}

}  // namespace

at::Tensor pool_regions(const at::Tensor& maps, const std::vector<Region>& regions, int bins) {
    // Finding the maxima first leaves one gather to differentiate. A slice for each region would instead cost a
    // gradient of the whole map's size.
    const std::int64_t channels = maps.size(1);
    const at::Tensor cells = maps.permute({0, 2, 3, 4, 1}).reshape({-1, channels});
    const at::Tensor numbers = at::arange(cells.size(0), maps.options().dtype(at::kLong)).view_as(maps.select(1, 0));
    std::vector<at::Tensor> chosen;
    for (const auto& [sample, box] : regions) {
        const Box part = cells_of(box, nn::size_of(maps));
        const at::Tensor places =
            std::get<1>(at::adaptive_max_pool3d(nn::part_of(maps.detach()[sample], part), {bins, bins, bins}));
        chosen.push_back(nn::part_of(numbers[sample], part).contiguous().take(places.flatten(1).t()));
    }
    return cells.gather(0, at::cat(chosen)).view({std::ssize(regions), -1, channels});
}

HeadSettings::HeadSettings(Config& config)
    : bins(config.integer("head.bins", 7, {1, 16})),
      units(config.sized_integers("head.units", {512, 256}, {1, 8192})),
      positive_iou(config.number("head.positive_iou", 0.5, {0.01, 1})),
      negative_iou(config.number("head.negative_iou", 0.1, {1e-6, 1})),
      joins_at(config.number("head.joins_at", 0.325, {0, 1})),
      regions_per_crop(config.integer("head.regions_per_crop", 8, {2, 1024})),
      candidates(config.integer("head.candidates", 200, {1, 1e4})) {}

void HeadExamples::add(std::int64_t sample, const std::vector<ScoredCuboid>& proposals,
                       const std::vector<Truth>& truths, const HeadSettings& settings) {
    std::vector<Cuboid> boxes(proposals.begin(), proposals.end());
    std::ranges::transform(truths, std::back_inserter(boxes), &Truth::box);
    const std::size_t start = regions.size();
    const auto has_room = [&](int quota) { return std::cmp_less(regions.size() - start, quota); };
    for (const Cuboid& box : boxes) {
        const auto hit = std::ranges::find_if(
            truths, [&](const Truth& t) { return !t.excluded && iou(box, t.box) >= settings.positive_iou; });
        if (hit != truths.end() && has_room(settings.regions_per_crop / 2)) {
            regions.push_back({sample, box});
            targets.push_back({1, 0, encode(hit->box, box)});
        }
    }
    for (const Cuboid& box : boxes) {
        const auto apart = [&](const Truth& truth) { return iou(box, truth.box) < settings.negative_iou; };
        if (std::ranges::all_of(truths, apart) && has_room(settings.regions_per_crop)) {
            regions.push_back({sample, box});
            targets.push_back({0, 1, {}});
        }
    }
}

RoiHeadImpl::RoiHeadImpl(int channels, const HeadSettings& settings)
    : first_(register_module("first",
                             torch::nn::Linear(std::int64_t{channels} * settings.bins * settings.bins * settings.bins,
                                               settings.units[0]))),
      second_(register_module("second", torch::nn::Linear(settings.units[0], settings.units[1]))),
      output_(register_module("output", torch::nn::Linear(settings.units[1], nn::field_count<Prediction>))) {
    torch::nn::init::kaiming_uniform_(first_->weight);
    torch::nn::init::kaiming_uniform_(second_->weight);
}

at::Tensor RoiHeadImpl::forward(const at::Tensor& pooled) {
    // One step on so many inputs, all positive, would move each unit far enough to switch it off for good.
    constexpr double damping = 0.1;
    return output_(second_(first_(pooled.flatten(1).to(at::kFloat) * damping).relu()).relu());
}

}  // namespace nodulekit::proposals
