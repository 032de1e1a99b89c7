#include "methods/scout/encoding.h"

namespace nodulekit::scout {
namespace {

constexpr double typical_diameter_voxels = 8;
/// Just over half a cell's diagonal, so that every nodule has a positive cell.
constexpr double nearest_cell_voxels = 3.5;
constexpr double ignored_margin_mm = 3;
constexpr float lowest_peak_logit = -6;

double voxel_mm(const Grid& grid) { return length(grid.step_mm(0)); }

template <class Visit>
void for_cells_within(const Grid& cells, const WorldPoint& centre, double radius_mm, const Visit& visit) {
    cells.box_around(centre, radius_mm).for_each([&](const Index& cell) {
        if (length(cells.to_world(cell) - centre) <= radius_mm) {
            visit(cell);
        }
    });
}

}  // namespace

Shape encode_shape(const Nodule& nodule, const Grid& grid, const WorldPoint& from) {
    const Vector offset = grid.to_voxel_offset(nodule.centre - from) * (1.0 / cell_stride);
    return {{static_cast<float>(offset.x), static_cast<float>(offset.y), static_cast<float>(offset.z)},
            static_cast<float>(std::log(2 * nodule.radius_mm() / voxel_mm(grid) / typical_diameter_voxels))};
}

Finding decode(const Prediction& prediction, const Grid& grid, const WorldPoint& from) {
    // An untrained network can say anything; the clamps keep its findings near the cell and of a possible size.
    const auto bounded = [](float value) { return std::clamp<double>(value, -2, 2); };
    const auto& [x, y, z] = prediction.shape.offset;
    return {grid.to_world(grid.to_voxel(from) + Vector{bounded(x), bounded(y), bounded(z)} * cell_stride),
            to_probability(prediction.logit),
            std::exp(bounded(prediction.shape.log_diameter)) * typical_diameter_voxels * voxel_mm(grid)};
}

Grid cell_grid(const Grid& voxels) {
    const Index size = voxels.size();
    return Grid::centred(
        {size.x / cell_stride, size.y / cell_stride, size.z / cell_stride}, voxels.centre(),
        {voxels.step_mm(0) * cell_stride, voxels.step_mm(1) * cell_stride, voxels.step_mm(2) * cell_stride});
}

void encode_cells(const Labels& labels, const Grid& voxels, Volume<Target>& cells) {
    const Grid& grid = cells.grid();
    const double nearest_mm = nearest_cell_voxels * voxel_mm(voxels);
    std::ranges::fill(cells.voxels(), Target{0, 1, 0, {}});
    for (const std::vector<Nodule>* kind : {&labels.nodules, &labels.excluded}) {
        for (const Nodule& label : *kind) {
            for_cells_within(grid, label.centre, std::max(label.radius_mm(), nearest_mm) + ignored_margin_mm,
                             [&](const Index& cell) { cells[cell].score_weight = 0; });
        }
    }
    for (const Nodule& nodule : labels.nodules) {
        if (!voxels.contains(nodule.centre)) {
            continue;
        }
        // A nodule's cells share its weight, so that a small one counts as much as a large one.
        const auto share_out = [&](double radius_mm, const auto& assign) {
            float count = 0;
            for_cells_within(grid, nodule.centre, radius_mm, [&](const Index& /*cell*/) { ++count; });
            for_cells_within(grid, nodule.centre, radius_mm, [&](const Index& cell) { assign(cell, 1 / count); });
        };
        share_out(std::max(nearest_mm, 0.4 * nodule.radius_mm()), [&](const Index& cell, float share) {
            cells[cell].label = 1;
            cells[cell].score_weight = std::sqrt(share);
        });
        // A peak can fall on an ignored neighbour, so those learn to point at the centre too.
        share_out(std::max(1.4 * nearest_mm, 0.6 * nodule.radius_mm()), [&](const Index& cell, float share) {
            cells[cell].shape_weight = share;
            cells[cell].shape = encode_shape(nodule, voxels, grid.to_world(cell));
        });
    }
}

std::vector<Finding> decode_peaks(const Volume<Prediction>& cells, const Grid& voxels, const Box& wanted) {
    std::vector<Finding> findings;
    wanted.for_each([&](const Index& cell) {
        const float logit = cells[cell].logit;
        bool peak = logit > lowest_peak_logit;
        if (peak) {
            Box{cell - Index{1, 1, 1}, cell + Index{2, 2, 2}}.for_each([&](const Index& other) {
                peak = peak && (!cells.grid().box().contains(other) || cells[other].logit <= logit);
            });
        }
        if (peak) {
            findings.push_back(decode(cells[cell], voxels, cells.grid().to_world(cell)));
        }
    });
    return findings;
}

double rescorer_spacing_mm(double diameter_mm, double finest_mm) { return std::max(finest_mm, diameter_mm / 14); }

}  // namespace nodulekit::scout
