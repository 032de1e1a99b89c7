#include "methods/yolo2d/encoding.h"

#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::yolo2d {
namespace {

constexpr double smallest_box_mm = 3;

int stride_of(std::size_t scale) { return finest_stride << scale; }

}  // namespace

SliceTruth truth_of(const Volume<float>& shares, int slice) {
    const Volume<float> own = crop(shares, {{0, 0, slice}, {shares.size().x, shares.size().y, slice + 1}});
    const Mask inside = select(own, [](float share) { return share >= 0.5F; });
    SliceTruth truth;
    for (const Component& part :
         connected_components(select(own, [](float share) { return share != 0; }), Connect::within_slices)) {
        const Box filled = bounding_box(inside, part.box);
        const bool clear = !filled.empty() &&
                           std::max(filled.size().x, filled.size().y) * shares.grid().spacing_mm().x >= smallest_box_mm;
        if (clear) {
            truth.nodules.push_back(cuboid_of(filled));
        } else {
            truth.unclear.push_back(cuboid_of(part.box));
        }
    }
    return truth;
}

Layout::Layout(std::vector<float> sides, const Index& size) : sides_(std::move(sides)), size_(size) {
    for (std::size_t scale = 0; scale < sides_.size() / anchors_per_scale; ++scale) {
        const int anchors = size.x / stride_of(scale) * (size.y / stride_of(scale)) * anchors_per_scale;
        starts_.push_back(starts_.back() + static_cast<std::size_t>(anchors));
    }
}

std::size_t Layout::number_at(const VoxelPoint& point, std::size_t anchor) const {
    const std::size_t scale = anchor / anchors_per_scale;
    const int stride = stride_of(scale);
    const auto cell = [&](int axis) {
        return std::clamp(static_cast<int>((point[axis] + 0.5) / stride), 0, size_[axis] / stride - 1);
    };
    const int place = cell(1) * (size_.x / stride) + cell(0);
    return starts_[scale] + static_cast<std::size_t>(place) * anchors_per_scale + anchor % anchors_per_scale;
}

void Layout::encode(const SliceTruth& truth, std::span<Target> targets) const {
    std::ranges::fill(targets, Target{});
    for (const std::vector<Cuboid>* kind : {&truth.nodules, &truth.unclear}) {
        for (const Cuboid& box : *kind) {
            // The cells under the middle half of the box.
            Box{{-1, -1, 0}, {2, 2, static_cast<int>(sides_.size())}}.for_each([&](const Index& i) {
                const VoxelPoint point = box.centre + Vector{i.x * box.size.x / 4, i.y * box.size.y / 4, 0};
                targets[number_at(point, static_cast<std::size_t>(i.z))].object = -1;
            });
        }
    }
    for (const Cuboid& box : truth.nodules) {
        const auto best =
            std::ranges::max_element(sides_, {}, [&](float side) { return iou(box, {box.centre, {side, side, 1}}); });
        const auto anchor = static_cast<std::size_t>(best - sides_.begin());
        const int stride = stride_of(anchor / anchors_per_scale);
        const auto place = [&](int axis) {
            return static_cast<float>(std::fmod(box.centre[axis] + 0.5, stride) / stride);
        };
        const auto size = [&](int axis) { return static_cast<float>(std::log(box.size[axis] / *best)); };
        targets[number_at(box.centre, anchor)] = {{place(0), place(1)}, {size(0), size(1)}, 1};
    }
}

ScoredCuboid Layout::decode(const Prediction& prediction, std::size_t number) const {
    const auto scale = static_cast<std::size_t>(std::ranges::upper_bound(starts_, number) - starts_.begin() - 1);
    const int stride = stride_of(scale);
    const auto [row, column] =
        std::div(static_cast<int>((number - starts_[scale]) / anchors_per_scale), size_.x / stride);
    const double side = sides_[scale * anchors_per_scale + number % anchors_per_scale];
    const auto place = [&](int cell, float logit) { return (cell + to_probability(logit)) * stride - 0.5; };
    const auto size = [&](float logarithm) { return side * std::exp(std::clamp(logarithm, -2.0F, 2.0F)); };
    return {{{place(column, prediction.place[0]), place(row, prediction.place[1]), 0},
             {size(prediction.size[0]), size(prediction.size[1]), 1}},
            to_probability(prediction.object) * to_probability(prediction.nodule)};
}

}  // namespace nodulekit::yolo2d
