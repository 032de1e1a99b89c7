#include "outliner/blob.h"

#include <limits>
#include <numeric>

#include "nodulekit/data/measurement.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::outliner {
namespace {

Component central_part(const Volume<float>& inside) {
    // Where the network sees no nodule, its best guess still gives an outline.
    const float threshold = std::ranges::max(inside.voxels()) / 2;
    const auto distance_mm = [&](const Component& part) {
        double nearest = std::numeric_limits<double>::max();
        part.for_each([&](const Index& i) {
            nearest = std::min(nearest, length(inside.grid().to_world(i) - inside.grid().centre()));
        });
        return nearest;
    };
    return std::ranges::min(
        connected_components(select(inside, [=](float share) { return !(share < threshold); }), Connect::in_3d), {},
        distance_mm);
}

}  // namespace

Blob::Blob(Volume<float> inside) : inside_(std::move(inside)) {
    const Grid& grid = inside_.grid();
    const double voxel_mm = grid.spacing_mm().x;
    const Component part = central_part(inside_);
    Mask core(grid, 0);
    paint(core, part, 1);
    const Mask with_rim = dilate(core, std::max(2.0, 1.5 * voxel_mm));
    std::ranges::transform(inside_.voxels(), with_rim.voxels(), inside_.voxels().begin(), std::multiplies{});
    volume_mm3_ = std::reduce(inside_.voxels().begin(), inside_.voxels().end(), 0.0) * grid.voxel_volume_mm3();
    const Index size = part.box.size();
    extent_ = {grid.region(part.box).centre(),
               std::max(diameter_of_volume(volume_mm3_), 0.7 * std::max({size.x, size.y, size.z}) * voxel_mm)};
}

Mask Blob::on_voxels_of(const Grid& scan) const {
    const Box box = scan.box_around(extent_.centre, extent_.diameter_mm + 4);
    if (box.empty()) {  // A finding beyond the scan's edge: the one voxel that it would lie in.
        const Index voxel = scan.to_index(extent_.centre);
        return {scan.region({voxel, voxel + Index{1, 1, 1}}), 1};
    }
    const Volume<float> shares = resample(inside_, scan.region(box), 0.0F);
    std::vector<std::size_t> order(shares.voxels().size());
    std::ranges::iota(order, 0);
    const auto share_at = [&](std::size_t offset) { return shares.voxels()[offset]; };
    const auto touched = std::ranges::count_if(shares.voxels(), [](float share) { return share > 0.05F; });
    const auto count = std::max(1L, std::min(std::lround(volume_mm3_ / scan.voxel_volume_mm3()), touched));
    std::ranges::nth_element(order, order.begin() + count - 1, std::greater{}, share_at);
    Mask mask(shares.grid(), 0);
    std::for_each_n(order.begin(), count, [&](std::size_t offset) { mask.voxels()[offset] = 1; });
    return crop(mask, bounding_box(mask));
}

}  // namespace nodulekit::outliner
