#include "nodulekit/sampling/transplant.h"

#include <numbers>

#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

constexpr float tissue_hu = 40;
constexpr std::int16_t dense_hu = -400;
constexpr double share_moved_to_pleura = 0.2;
constexpr Vector head{0, 0, 1};

bool is_dense(const Case& host, const WorldPoint& point) { return host.hu.at(point, 0) > dense_hu; }

Vector random_direction(Random& random, bool axial) {
    return unit({random.normal(), random.normal(), axial ? 0 : random.normal()});
}

struct WallPoint {
    WorldPoint point;
    Vector outwards;
};

/// Walks from `start` until it meets tissue that goes on out of the lung.
std::optional<WallPoint> walk_to_wall(const Case& host, const WorldPoint& start, const Vector& direction) {
    for (int step = 0; step < 50; ++step) {
        const WorldPoint point = start + direction * (0.5 * step);
        const auto dense_at = [&](double mm) { return is_dense(host, point + direction * mm); };
        if (!std::ranges::all_of(std::array{0.0, 2.0, 4.0, 6.0, 8.0}, dense_at) ||
            !host.hu.grid().contains(point + direction * 8)) {
            continue;
        }
        Vector towards_tissue;
        Box{{-2, -2, -2}, {3, 3, 3}}.for_each([&](const Index& i) {
            const Vector offset = as_vector(i) * 2.5;
            towards_tissue = towards_tissue + offset * (is_dense(host, point + offset) ? 1 : 0);
        });
        return length(towards_tissue) > 60 ? std::optional(WallPoint{point, unit(towards_tissue)}) : std::nullopt;
    }
    return std::nullopt;
}

/// The share of a ball's surroundings that is tissue. A nodule buried in tissue cannot be seen, so cannot be a label.
double buried_share(const Case& host, const WorldPoint& centre, double radius_mm) {
    int dense = 0;
    Box{{-1, -1, -1}, {2, 2, 2}}.for_each(
        [&](const Index& i) { dense += is_dense(host, centre + as_vector(i) * (0.6 * radius_mm)) ? 1 : 0; });
    return dense / 27.0;
}

}  // namespace

Grid Graft::in_donor(const Grid& grid, const Vector& shift_mm) const {
    const Grid frame({1, 1, 1}, centre, axes);
    return {grid.size(),
            donor->nodule.centre + shift_mm + frame.to_voxel_offset(grid.origin() - centre),
            {frame.to_voxel_offset(grid.step_mm(0)), frame.to_voxel_offset(grid.step_mm(1)),
             frame.to_voxel_offset(grid.step_mm(2))}};
}

std::optional<Graft> place_graft(const Case& host, const Labels& labels, const Donor& donor, const WorldPoint& start,
                                 double scale, Random& random) {
    if (!is_lung(host.lungs.at(start, outside_lungs)) || is_dense(host, start)) {
        return std::nullopt;
    }
    const double radius_mm = donor.nodule.radius_mm() * scale;
    const double mirror = random.sign();
    double turn = random.angle();
    WorldPoint centre = start;
    const bool on_wall = donor.to_wall_mm || random.chance(share_moved_to_pleura);
    if (on_wall) {
        const std::optional<WallPoint> wall =
            walk_to_wall(host, start, random_direction(random, donor.to_wall_mm.has_value()));
        if (!wall || (donor.to_wall_mm && std::abs(wall->outwards.z) > 0.75)) {
            return std::nullopt;
        }
        double depth_mm = radius_mm * random.uniform(0.6, 1.3) + 0.5;
        if (const std::optional<Vector>& to_wall = donor.to_wall_mm) {
            turn = std::atan2(wall->outwards.y, wall->outwards.x) - std::atan2(to_wall->y, to_wall->x * mirror);
            depth_mm = std::max(length(*to_wall) * scale * random.uniform(0.7, 1.0), 0.4 * radius_mm) + 0.5;
        }
        centre = wall->point + wall->outwards * -depth_mm;
    }
    if (buried_share(host, centre, radius_mm) > (on_wall ? 0.38 : 0.2) || labels.touch(centre, radius_mm + 4)) {
        return std::nullopt;
    }
    const double stretch = random.log_uniform(0.9, 1.1);
    return Graft{&donor,
                 centre,
                 {rotated({scale * mirror * stretch, 0, 0}, head, turn), rotated({0, scale / stretch, 0}, head, turn),
                  head * (scale * random.sign())}};
}

void thicken_slices(Volume<float>& hu, double from_mm, double to_mm) {
    // A slice of thickness t, interpolated linearly, spreads a point with a variance of t * t / 4.
    blur_axis(hu, 2, std::sqrt(std::max(0.0, to_mm * to_mm - from_mm * from_mm)) / 2 / hu.grid().spacing_mm().z);
}

void blend_graft(const Graft& graft, double slice_mm, Volume<float>& hu) {
    const Donor& donor = *graft.donor;
    const Box box = hu.grid().box_around(graft.centre, 1.5 * graft.nodule().radius_mm() + 4 + slice_mm);
    if (box.empty()) {
        return;
    }
    const Grid target = hu.grid().region(box);
    const Volume<float> share = resample(donor.share, graft.in_donor(target), 0.0F);
    const Vector shift = graft.decoy ? donor.to_plain_lung_mm.value_or(Vector{}) : Vector{};
    Volume<float> excess(target, resample(donor.hu, graft.in_donor(target, shift), donor.background_hu).storage());
    std::ranges::transform(excess.voxels(), share.voxels(), excess.voxels().begin(), [&](float value, float part) {
        return (value - donor.background_hu) * part * graft.contrast;
    });
    thicken_slices(excess, donor.hu.grid().spacing_mm().z * length(graft.axes[2]), slice_mm);

    // The nodule replaces air with tissue, as in a partly filled voxel: it adds nothing to a vessel or the wall, and
    // keeps the host's own noise where it is faint. Only calcium goes beyond tissue.
    const float solid = tissue_hu - donor.background_hu;
    target.box().for_each([&](const Index& i) {
        float& host = hu[box.begin + i];
        host +=
            std::min(excess[i] / solid, 1.0F) * std::max(tissue_hu - host, 0.0F) + std::max(excess[i] - solid, 0.0F);
    });
}

}  // namespace nodulekit
