#include "nodulekit/data/lidc.h"

#include <set>

#include "data/lidc_masks.h"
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
    std::vector<const Mark*> marks;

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

std::vector<Group> group_outlines(const Reading& reading, const SliceGeometry& geometry) {
    std::vector<Group> groups;
    for (const Mark& mark : reading.marks) {
        if (!mark.outlined) {
            continue;
        }
        const Group own{{mark.reader}, {measure(mark, geometry)}, {&mark}};
        Group joined = own;
        std::erase_if(groups, [&](const Group& group) {
            if (!own.overlaps(group)) {
                return false;
            }
            joined.readers.insert(group.readers.begin(), group.readers.end());
            joined.views.insert(joined.views.end(), group.views.begin(), group.views.end());
            joined.marks.insert(joined.marks.end(), group.marks.begin(), group.marks.end());
            return true;
        });
        std::ranges::stable_sort(joined.marks, {}, &Mark::reader);
        groups.push_back(std::move(joined));
    }
    return groups;
}

}  // namespace

void keep_fuller(Reading reading, std::map<std::string, Reading, std::less<>>& by_series) {
    const auto [kept, first] = by_series.try_emplace(reading.series);
    if (first || kept->second.marks.size() < reading.marks.size()) {
        kept->second = std::move(reading);
    }
}

Labels consensus(const Reading& reading, const SliceGeometry& geometry, int agreement) {
    Labels labels;
    for (const Mark& mark : reading.marks) {
        if (!mark.outlined) {
            labels.excluded.push_back(measure(mark, geometry));
        }
    }
    for (const Group& group : group_outlines(reading, geometry)) {
        (std::ssize(group.readers) >= agreement ? labels.nodules : labels.excluded).push_back(group.mean());
    }
    return labels;
}

std::vector<DrawnNodule> drawings(const Reading& reading, const SliceGeometry& geometry, const Grid& scan) {
    std::vector<DrawnNodule> drawn;
    for (const Group& group : group_outlines(reading, geometry)) {
        if (std::optional<Mask> mask = consensus_mask(group.marks, geometry, scan)) {
            drawn.push_back({group.mean(), std::move(*mask), {}});
            std::ranges::transform(group.marks, std::back_inserter(drawn.back().ratings), &Mark::ratings);
        }
    }
    return drawn;
}

}  // namespace nodulekit::lidc
