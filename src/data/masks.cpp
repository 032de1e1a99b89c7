#include "nodulekit/data/masks.h"

#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

void paint_ball(const Nodule& ball, float value, Volume<float>& shares) {
    const Grid& grid = shares.grid();
    grid.box_around(ball.centre, ball.radius_mm()).for_each([&](const Index& i) {
        shares[i] = ball.contains(grid.to_world(i)) ? value : shares[i];
    });
}

}  // namespace

void add_shares(const Volume<float>& outline, Volume<float>& shares) {
    const Box box = shares.grid().box_around(outline.grid());
    if (box.empty()) {
        return;
    }
    const Volume<float> added = resample(outline, shares.grid().region(box), 0.0F);
    added.grid().box().for_each([&](const Index& i) {
        float& share = shares[box.begin + i];
        share = added[i] > 0 ? std::max(share, added[i]) : share;
    });
}

Volume<float> nodule_shares(const Case& scan, const Labels& labels, const Grid& grid) {
    Volume<float> shares(grid, 0);
    for (const Nodule& finding : labels.excluded) {
        paint_ball(finding, neither_class, shares);
    }
    for (const Nodule& nodule : labels.nodules) {
        const DrawnNodule* drawn = drawing_of(nodule, scan.drawings);
        if (drawn == nullptr) {
            paint_ball(nodule, 1, shares);
        } else if (!grid.box_around(nodule.centre, nodule.radius_mm() + drawn->mask.grid().radius_mm()).empty()) {
            // With an empty border, so that the outline fades out at the mask's edge as it does elsewhere.
            constexpr Index border{1, 1, 1};
            Volume<float> outline(drawn->mask.grid().region({Index{} - border, drawn->mask.size() + border}), 0);
            drawn->mask.grid().box().for_each([&](const Index& i) { outline[i + border] = drawn->mask[i]; });
            add_shares(outline, shares);
        }
    }
    return shares;
}

Mask lung_labels_on(const Case& scan, const Grid& grid) {
    const Grid& coarse = scan.lungs.grid();
    const Vector step = coarse.to_voxel_offset(grid.step_mm(0));
    const VoxelPoint end = centre_of(coarse.size());
    Mask labels(grid);
    parallel_for(grid.size().z, [&](int z) {
        for (int y = 0; y < grid.size().y; ++y) {
            const VoxelPoint first = coarse.to_voxel(grid.to_world(Index{0, y, z})) + Vector{0.5, 0.5, 0.5};
            std::uint8_t* row = labels.row(y, z);
            for (int x = 0; x < grid.size().x; ++x) {
                const VoxelPoint p = first + step * x;
                const bool inside = p.x >= 0 && p.y >= 0 && p.z >= 0 && p.x < end.x && p.y < end.y && p.z < end.z;
                row[x] = inside ? scan.lungs[{static_cast<int>(p.x), static_cast<int>(p.y), static_cast<int>(p.z)}]
                                : std::uint8_t{outside_lungs};
            }
        }
    });
    return labels;
}

void fill_outside_search_region(const Case& scan, float value, Volume<float>& hu) {
    const Mask labels = lung_labels_on(scan, hu.grid());
    std::ranges::transform(hu.voxels(), labels.voxels(), hu.voxels().begin(),
                           [=](float own, std::uint8_t label) { return label == outside_lungs ? value : own; });
}

}  // namespace nodulekit
