#include "retinanet/boxes.h"

#include "nodulekit/eval/logistic.h"

namespace nodulekit::retinanet {
namespace {

constexpr Vector network_spacing_mm{0.703125, 0.703125, 1.25};
constexpr std::array<Vector, anchor_count> anchor_shapes{{{6, 8, 4}, {8, 6, 5}, {10, 10, 6}}};
constexpr double least_score = 0.02;
constexpr std::size_t boxes_per_level = 1000;
constexpr double suppression_iou = 0.22;
constexpr std::size_t most_boxes = 300;
constexpr double largest_factor = 1000.0 / 16;

/// Clipped to the volume. It may be left with no size.
Cuboid decode_box(const Cell& cell, std::size_t anchor, int level, const Vector& place, const Index& size) {
    const std::array<float, 6>& change = cell.changes.at(anchor);
    Cuboid box;
    for (int axis = 0; axis < 3; ++axis) {
        const auto field = static_cast<std::size_t>(axis);
        const double side = 2 * std::nearbyint(anchor_shapes.at(anchor)[axis] * (1 << level) / 2);
        const double centre = place[axis] + change.at(field) * side;
        const double half = std::min<double>(std::exp(change.at(field + 3)), largest_factor) * side / 2;
        const double low = std::clamp<double>(centre - half, 0, size[axis]);
        const double high = std::clamp<double>(centre + half, 0, size[axis]);
        box.centre[axis] = (low + high) / 2;
        box.size[axis] = high - low;
    }
    return box;
}

std::vector<ScoredCuboid> best_of_level(std::span<const Cell> cells, int number, const Box& part, const Index& size,
                                        bool centred_anchors) {
    const Index stride = stride_of(number);
    const double half = centred_anchors ? 0.5 : 0;
    const double least_logit = to_logit(least_score);
    std::vector<ScoredCuboid> boxes;
    auto cell = cells.begin();
    Box{{}, part.size() / stride}.for_each([&](const Index& i) {
        const Vector place =
            as_vector(part.begin) + Vector{(i.x + half) * stride.x, (i.y + half) * stride.y, (i.z + half) * stride.z};
        for (std::size_t anchor = 0; anchor < anchor_shapes.size(); ++anchor) {
            if (const float logit = cell->logits.at(anchor); logit > least_logit) {
                boxes.push_back({decode_box(*cell, anchor, number, place, size), to_probability(logit)});
            }
        }
        ++cell;
    });
    if (boxes.size() > boxes_per_level) {
        std::ranges::nth_element(boxes, boxes.begin() + boxes_per_level, std::greater{}, &ScoredCuboid::score);
        boxes.resize(boxes_per_level);
    }
    std::erase_if(boxes, [](const Cuboid& box) { return std::min({box.size.x, box.size.y, box.size.z}) < 1; });
    return boxes;
}

}  // namespace

Grid network_grid(const Grid& scan) {
    const Index last = scan.size() - Index{1, 1, 1};
    const auto count = [&](int axis) {
        return std::nearbyint(last[axis] * scan.spacing_mm()[axis] / network_spacing_mm[axis] + 1);
    };
    return {checked_size(count(0), count(1), count(2)),
            scan.to_world(Index{last.x, last.y, 0}),
            {{{-network_spacing_mm.x, 0, 0}, {0, -network_spacing_mm.y, 0}, {0, 0, network_spacing_mm.z}}}};
}

Box in_whole_cells(const Box& voxels) {
    const Index stride = stride_of(level_count - 1);
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
        box.begin[axis] = voxels.begin[axis] / stride[axis] * stride[axis];
        box.end[axis] = (voxels.end[axis] + stride[axis] - 1) / stride[axis] * stride[axis];
    }
    return box;
}

std::vector<Tile> sliding_windows(const Index& size, const Index& window) {
    const Box whole = in_whole_cells({{}, size});
    if (1.0 * size.x * size.y * size.z < 1.0 * window.x * window.y * window.z) {
        return {{whole, whole}};
    }
    const Index spare = whole.end - window;
    Index counts;
    for (int axis = 0; axis < 3; ++axis) {
        counts[axis] = 1 + static_cast<int>(std::ceil(std::max(0, spare[axis]) / (0.75 * window[axis])));
    }
    std::vector<Tile> tiles;
    Box{{}, counts}.for_each([&](const Index& i) {
        Tile& tile = tiles.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
            // A window that is longer than the volume lies evenly around it.
            const int stride = stride_of(level_count - 1)[axis];
            const int begin = spare[axis] < 0 ? spare[axis] / 2 / stride * stride
                                              : std::min(i[axis] * window[axis] * 3 / 4, spare[axis]);
            tile.input.begin[axis] = begin;
            tile.input.end[axis] = begin + window[axis];
        }
        tile.core = tile.input.within(whole);
    });
    return tiles;
}

std::vector<ScoredCuboid> select_boxes(std::span<const std::span<const Cell>> levels, const Box& part,
                                       const Index& size, bool centred_anchors) {
    std::vector<ScoredCuboid> boxes;
    int number = 0;
    for (const std::span<const Cell> level : levels) {
        std::ranges::copy(best_of_level(level, number++, part, size, centred_anchors), std::back_inserter(boxes));
    }
    return suppress_boxes(std::move(boxes), suppression_iou, most_boxes);
}

}  // namespace nodulekit::retinanet
