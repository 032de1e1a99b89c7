#include "nodulekit/sampling/donor.h"

#include <numbers>

#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

constexpr int dense_hu = -300;
constexpr int bearings = 24;

Vector bearing(int index) { return rotated({1, 0, 0}, {0, 0, 1}, 2 * std::numbers::pi * index / bearings); }

/// A wall is tissue that starts at the outline and goes on for several millimetres, over a wide arc; a vessel does not.
std::optional<Vector> find_wall(const CtVolume& hu, const Mask& outline, const Nodule& nodule) {
    Vector sum;
    int walled = 0;
    double nearest_mm = nodule.radius_mm() * 2;
    for (int i = 0; i < bearings; ++i) {
        double edge_mm = 0;
        while (edge_mm < nodule.diameter_mm && outline.at(nodule.centre + bearing(i) * edge_mm, 0) != 0) {
            edge_mm += 0.25;
        }
        const auto dense = [&](double beyond_mm) {
            return hu.at(nodule.centre + bearing(i) * (edge_mm + beyond_mm), 0) > dense_hu;
        };
        const bool in_crop = hu.grid().contains(nodule.centre + bearing(i) * (edge_mm + 2.5));
        if (in_crop && std::ranges::all_of(std::array{1.0, 2.5, 4.0, 5.5, 7.0}, dense)) {
            sum = sum + bearing(i);
            nearest_mm = std::min(nearest_mm, edge_mm);
            ++walled;
        }
    }
    return walled >= 4 && length(sum) > 2 ? std::optional(unit(sum) * std::max(nearest_mm, 0.5)) : std::nullopt;
}

/// Readers outline the nodule's core, so its blurred rim lies outside: in the plane, and in the next slices too.
Volume<float> soften(const CtVolume& hu, const Mask& outline, bool on_wall) {
    const Vector spacing = hu.grid().spacing_mm();
    const Mask grown = dilate(outline, std::max(1.6, 1.05 * spacing.z));
    Volume<float> share(hu.grid());
    share.grid().box().for_each([&](const Index& i) {
        const bool is_wall = on_wall && outline[i] == 0 && hu[i] > dense_hu;
        share[i] = grown[i] != 0 && !is_wall ? 1 : 0;
    });
    blur_axis(share, 0, 0.7 / spacing.x);
    blur_axis(share, 1, 0.7 / spacing.y);
    share.grid().box().for_each([&](const Index& i) { share[i] = outline[i] != 0 ? 1 : share[i]; });
    return share;
}

std::optional<Vector> find_plain_lung(const Donor& donor) {
    const Grid& grid = donor.hu.grid();
    const double reach_mm = donor.nodule.radius_mm() + 3;
    for (int i = 0; i < bearings; ++i) {
        const Vector shift = bearing(i) * std::max(9.0, 2 * reach_mm - 3);
        if (!grid.contains(donor.nodule.centre + shift)) {
            continue;
        }
        double excess = 0;
        double count = 0;
        double dense = 0;
        grid.box_around(donor.nodule.centre, reach_mm).for_each([&](const Index& voxel) {
            const double over = static_cast<float>(donor.hu.at(grid.to_world(voxel) + shift, 0)) - donor.background_hu;
            excess += donor.share[voxel] * over;
            dense += over > 300 ? donor.share[voxel] : 0;
            count += donor.share[voxel];
        });
        if (excess < 30 * count && dense < 0.01 * count) {
            return shift;
        }
    }
    return std::nullopt;
}

/// Adds an empty slice at each end, so that a nodule that fills its crop fades out as a scanner would show it.
template <class T>
Volume<T> with_end_slices(const Volume<T>& volume, T value) {
    Volume<T> result(volume.grid().region({{0, 0, -1}, volume.size() + Index{0, 0, 1}}), value);
    std::ranges::copy(volume.voxels(), result.row(0, 1));
    return result;
}

}  // namespace

float lung_background(const CtVolume& hu) {
    std::vector<std::int16_t> lung;
    std::ranges::copy_if(hu.voxels(), std::back_inserter(lung), [](std::int16_t value) { return value < -600; });
    if (lung.size() < 20) {
        return -800;
    }
    const auto middle = lung.begin() + std::ssize(lung) / 2;
    std::ranges::nth_element(lung, middle);
    return *middle;
}

Donor make_donor(std::string series, const Nodule& nodule, CtVolume hu, const Mask& outline) {
    Donor donor{std::move(series), nodule, {}, {}, lung_background(hu), find_wall(hu, outline, nodule), std::nullopt};
    donor.share = with_end_slices(soften(hu, outline, donor.to_wall_mm.has_value()), 0.0F);
    donor.hu = with_end_slices(hu, static_cast<std::int16_t>(donor.background_hu));
    donor.to_plain_lung_mm = find_plain_lung(donor);
    donor.outline = Volume<float>(donor.hu.grid(), 0);
    std::ranges::copy(outline.voxels(), donor.outline.row(0, 1));
    return donor;
}

std::optional<Donor> cut_donor(const Case& scan, const Nodule& nodule) {
    const Box box = scan.hu.grid().box_around(nodule.centre, nodule.radius_mm() + 12);
    if (box.empty() || nodule.diameter_mm < 0) {
        return std::nullopt;
    }
    CtVolume hu = crop(scan.hu, box);
    const int threshold = static_cast<int>(lung_background(hu)) + 100;
    Mask outline(hu.grid(), 0);
    outline.grid().box().for_each([&](const Index& i) {
        outline[i] = static_cast<std::uint8_t>(nodule.contains(hu.grid().to_world(i)) && hu[i] > threshold);
    });
    if (bounding_box(outline).empty()) {
        return std::nullopt;
    }
    return make_donor(scan.id, nodule, std::move(hu), outline);
}

}  // namespace nodulekit
