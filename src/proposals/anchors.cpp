#include "proposals/anchors.h"

#include "nodulekit/base/error.h"

namespace nodulekit::proposals {
namespace {

Grid cell_numbers(int side) {
    const int cells = side / anchor_stride;
    return Grid::aligned({cells, cells, cells}, {}, {1, 1, 1});
}

/// Visits each anchor that may overlap the box.
template <class Visit>
void for_anchors_near(const Anchors& anchors, const Cuboid& box, int side, const Visit& visit) {
    const Grid cells = cell_numbers(side);
    const WorldPoint centre = WorldPoint{} + (box.centre - VoxelPoint{}) * (1.0 / anchor_stride);
    for (std::size_t size = 0; size < anchors.sizes.size(); ++size) {
        const double reach = (box.size.x + anchors.sizes[size]) / 2 / anchor_stride + 1;
        cells.box_around(centre, reach).for_each([&](const Index& cell) {
            const std::size_t number = cells.offset(cell) * anchors.sizes.size() + size;
            visit(number, anchors.at(number, side));
        });
    }
}

}  // namespace

Offsets encode(const Cuboid& box, const Cuboid& reference) {
    Offsets offsets{};
    for (int axis = 0; axis < 3; ++axis) {
        const auto i = static_cast<std::size_t>(axis);
        offsets.at(i) = static_cast<float>((box.centre[axis] - reference.centre[axis]) / reference.size[axis]);
        offsets.at(i + 3) = static_cast<float>(std::log(box.size[axis] / reference.size[axis]));
    }
    return offsets;
}

ScoredCuboid decode(const Prediction& prediction, const Cuboid& reference) {
    // An untrained network can say anything; the clamp keeps its boxes near their references.
    const auto offset = [&](int i) {
        return std::clamp<double>(prediction.offsets.at(static_cast<std::size_t>(i)), -1.5, 1.5);
    };
    ScoredCuboid box{reference, to_probability(prediction.logit)};
    for (int axis = 0; axis < 3; ++axis) {
        box.centre[axis] += offset(axis) * reference.size[axis];
        box.size[axis] *= std::exp(offset(axis + 3));
    }
    return box;
}

Anchors::Anchors(Config& config)
    : sizes(config.integers("anchors.sizes", {5, 10, 20, 30, 50}, {1, 256})),
      border(config.number("anchors.border", 8, {0, 64})),
      positive_iou(config.number("anchors.positive_iou", 0.5, {0.01, 1})),
      negative_iou(config.number("anchors.negative_iou", 0.02, {1e-6, 1})),
      negatives_drawn(config.integer("anchors.negatives_drawn", 800, {1, 1e7})),
      suppression_iou(config.number("anchors.suppression_iou", 0.1, {0, 1})) {
    if (sizes.empty() || sizes.size() > 32) {
        throw UsageError("'anchors.sizes' must list from 1 to 32 sizes");
    }
}

std::size_t Anchors::count(int side) const { return cell_numbers(side).voxel_count() * sizes.size(); }

Cuboid Anchors::at(std::size_t number, int side) const {
    const int cells = side / anchor_stride;
    const auto cell = static_cast<int>(number / sizes.size());
    const auto middle = [](int i) { return anchor_stride * (i + 0.5) - 0.5; };
    return {{middle(cell % cells), middle(cell / cells % cells), middle(cell / cells / cells)},
            Vector{1, 1, 1} * sizes[number % sizes.size()]};
}

std::vector<Truth> Anchors::truths_in(const Labels& labels, const Grid& crop) const {
    std::vector<Truth> truths;
    for (const bool excluded : {false, true}) {
        for (const Nodule& label : excluded ? labels.excluded : labels.nodules) {
            const Cuboid box{crop.to_voxel(label.centre),
                             Vector{1, 1, 1} * (2 * label.radius_mm() / crop.spacing_mm().x + border)};
            if (shared_volume(box, cuboid_of(crop.box())) > 0) {
                truths.push_back({box, excluded || !crop.contains(label.centre)});
            }
        }
    }
    return truths;
}

Finding Anchors::finding_of(const ScoredCuboid& box, const Grid& grid) const {
    const double width = (box.size.x + box.size.y + box.size.z) / 3 - border;
    return {grid.to_world(box.centre), box.score, std::max(3.0, width * grid.spacing_mm().x)};
}

void Anchors::assign(const std::vector<Truth>& truths, int side, Random& random, std::span<Target> targets) const {
    std::ranges::fill(targets, Target{});
    std::vector<double> best_ious;
    for (const Truth& truth : truths) {
        double& best = best_ious.emplace_back();
        for_anchors_near(*this, truth.box, side, [&](std::size_t number, const Cuboid& anchor) {
            const double overlap = iou(anchor, truth.box);
            best = std::max(best, overlap);
            targets[number].label = overlap < negative_iou ? targets[number].label : -1;
        });
    }
    for (std::size_t i = 0; i < truths.size(); ++i) {
        for_anchors_near(*this, truths[i].box, side, [&](std::size_t number, const Cuboid& anchor) {
            // Anchors that lie wholly inside the box, or around it, tie as its best.
            if (!truths[i].excluded &&
                iou(anchor, truths[i].box) >= std::min(positive_iou, best_ious[i] * (1 - 1e-9))) {
                targets[number] = {1, 0, encode(truths[i].box, anchor)};
            }
        });
    }
    Selection negatives{static_cast<std::size_t>(negatives_drawn),
                        static_cast<std::size_t>(std::ranges::count(targets, 0.0F, &Target::label))};
    for (Target& target : targets) {
        if (target.label == 0 && negatives.takes_next(random)) {
            target.drawn = 1;
        }
    }
}

}  // namespace nodulekit::proposals
