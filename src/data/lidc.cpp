#include "nodulekit/data/lidc.h"

#include <set>

#include "nodulekit/data/measurement.h"

namespace nodulekit::lidc {
namespace {

/// The shoelace formula.
double area_in_pixels(const std::vector<Pixel>& edge) {
    double twice = 0;
    Pixel previous = edge.back();
    for (const Pixel& pixel : edge) {
        twice += static_cast<double>(previous.column) * pixel.row - static_cast<double>(pixel.column) * previous.row;
        previous = pixel;
    }
    return std::abs(twice) / 2;
}

Nodule measure(const Mark& mark, const SliceGeometry& geometry) {
    double pixels = 0;
    double total_weight = 0;
    Vector weighted_centres;
    for (const Contour& contour : mark.contours) {
        Vector sum;
        for (const Pixel& pixel : contour.edge) {
            sum = sum + geometry.column_step_mm * pixel.column + geometry.row_step_mm * pixel.row;
        }
        const WorldPoint centre = geometry.origin_of(contour) + sum * (1 / static_cast<double>(contour.edge.size()));
        const double area = area_in_pixels(contour.edge);
        const double weight = area + 1;  // A point mark has no area, yet has a place.
        pixels += contour.is_hole ? -area : area;
        weighted_centres = weighted_centres + (centre - WorldPoint{}) * weight;
        total_weight += weight;
    }
    const double volume_mm3 =
        std::max(pixels, 1.0) * length(cross(geometry.column_step_mm, geometry.row_step_mm)) * geometry.slice_gap_mm;
    return {WorldPoint{} + weighted_centres * (1 / total_weight), mark.outlined ? diameter_of_volume(volume_mm3) : -1};
}

struct Group {
    std::set<int> readers;
    std::vector<Nodule> views;

    [[nodiscard]] bool overlaps(const Group& other) const {
        return std::ranges::any_of(views, [&](const Nodule& a) {
            return std::ranges::any_of(other.views, [&](const Nodule& b) {
                // Two large nodules can touch, so one centre must also lie in or at the other nodule.
                const double reach_mm = std::max(a.radius_mm(), b.radius_mm()) + 2;
                return length(a.centre - b.centre) < std::min(reach_mm, a.radius_mm() + b.radius_mm());
            });
        });
    }

    [[nodiscard]] Nodule mean() const {
        Nodule sum;
        const double share = 1 / static_cast<double>(views.size());
        for (const Nodule& view : views) {
            sum = {sum.centre + (view.centre - WorldPoint{}) * share, sum.diameter_mm + view.diameter_mm * share};
        }
        return sum;
    }
};

}  // namespace

Labels consensus(const Reading& reading, const SliceGeometry& geometry, int agreement) {
    Labels labels;
    std::vector<Group> groups;
    for (const Mark& mark : reading.marks) {
        const Nodule view = measure(mark, geometry);
        if (!mark.outlined) {
            labels.excluded.push_back(view);
            continue;
        }
        const Group own{{mark.reader}, {view}};
        Group joined = own;
        std::erase_if(groups, [&](const Group& group) {
            if (!own.overlaps(group)) {
                return false;
            }
            joined.readers.insert(group.readers.begin(), group.readers.end());
            joined.views.insert(joined.views.end(), group.views.begin(), group.views.end());
            return true;
        });
        groups.push_back(std::move(joined));
    }
    for (const Group& group : groups) {
        (std::ssize(group.readers) >= agreement ? labels.nodules : labels.excluded).push_back(group.mean());
    }
    return labels;
}

}  // namespace nodulekit::lidc
