#include "data/lidc_masks.h"

#include <set>
#include <utility>

#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::lidc {
namespace {

/// A contour's points, as voxels of one slice.
std::vector<Index> voxels_of(const Contour& contour, const SliceGeometry& geometry, const Grid& scan) {
    const WorldPoint origin = geometry.origin_of(contour);
    std::vector<Index> edge;
    edge.reserve(contour.edge.size());
    for (const Pixel& pixel : contour.edge) {
        edge.push_back(
            scan.to_index(origin + geometry.column_step_mm * pixel.column + geometry.row_step_mm * pixel.row));
    }
    const int slice = edge[edge.size() / 2].z;
    std::ranges::for_each(edge, [=](Index& voxel) { voxel.z = slice; });
    return edge;
}

/// Visits the voxels of `box` that the polygon encloses, by the even-odd rule.
template <class Visit>
void for_enclosed(const std::vector<Index>& edge, const Box& box, const Visit& visit) {
    for (int y = box.begin.y; y < box.end.y; ++y) {
        std::vector<double> crossings;
        Index a = edge.back();
        for (const Index& b : edge) {
            if ((a.y <= y) != (b.y <= y)) {
                crossings.push_back(a.x + static_cast<double>(y - a.y) * (b.x - a.x) / (b.y - a.y));
            }
            a = b;
        }
        std::ranges::sort(crossings);
        for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) {
            Box{{std::max(box.begin.x, static_cast<int>(std::ceil(crossings[i]))), y, a.z},
                {std::min(box.end.x, static_cast<int>(std::ceil(crossings[i + 1]))), y + 1, a.z + 1}}
                .for_each(visit);
        }
    }
}

Box box_around(const std::vector<const Mark*>& marks, const SliceGeometry& geometry, const Grid& scan) {
    Box box{scan.size(), {}};
    for (const Mark* mark : marks) {
        for (const Contour& contour : mark->contours) {
            for (const Index& voxel : voxels_of(contour, geometry, scan)) {
                for (int axis = 0; axis < 3; ++axis) {
                    box.begin[axis] = std::clamp(voxel[axis], 0, box.begin[axis]);
                    box.end[axis] = std::clamp(voxel[axis] + 1, box.end[axis], scan.size()[axis]);
                }
            }
        }
    }
    return box;
}

/// An outline runs just outside the nodule, so its own voxels are left out, as are a hole's.
void draw(const Mark& mark, const SliceGeometry& geometry, const Grid& scan, const Box& box, Mask& mask) {
    for (const bool holes : {false, true}) {
        for (const Contour& contour : mark.contours) {
            const std::vector<Index> edge = voxels_of(contour, geometry, scan);
            if (contour.is_hole != holes || edge.front().z < box.begin.z || edge.front().z >= box.end.z) {
                continue;
            }
            for_enclosed(edge, box, [&](const Index& i) { mask[i - box.begin] = holes ? 0 : 1; });
            for (const Index& voxel : edge) {
                if (box.contains(voxel)) {
                    mask[voxel - box.begin] = 0;
                }
            }
        }
    }
}

}  // namespace

std::optional<Mask> consensus_mask(const std::vector<const Mark*>& marks, const SliceGeometry& geometry,
                                   const Grid& scan) {
    const Box box = box_around(marks, geometry, scan);
    if (box.empty()) {
        return std::nullopt;
    }
    std::set<int> readers;
    std::ranges::transform(marks, std::inserter(readers, readers.end()), &Mark::reader);
    CtVolume votes(scan.region(box), 0);
    for (const int reader : readers) {
        Mask own(votes.grid(), 0);
        for (const Mark* mark : marks) {
            if (mark->reader == reader) {
                draw(*mark, geometry, scan, box, own);
            }
        }
        std::ranges::transform(votes.voxels(), own.voxels(), votes.voxels().begin(), std::plus{});
    }
    const Mask mask = select(votes, [&](int count) { return std::cmp_greater_equal(2 * count, readers.size()); });
    const Box filled = bounding_box(mask);
    return filled.empty() ? std::nullopt : std::optional(crop(mask, filled));
}

}  // namespace nodulekit::lidc
