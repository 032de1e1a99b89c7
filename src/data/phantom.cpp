#include "nodulekit/data/phantom.h"

#include "data/phantom_anatomy.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

using phantom::Chest;
using phantom::Tube;

constexpr float room_hu = -1000;
constexpr float fat_hu = -90;
constexpr float tissue_hu = 40;
constexpr float bone_hu = 550;
constexpr int kind_count = 4;
constexpr double blur_mm = 0.45;

Grid choose_grid(const Chest& chest, Random& random) {
    const double pixel_mm = random.uniform(0.7, 1.0);
    const double slice_mm = random.pick(std::array{1.0, 1.25, 1.5, 2.0, 2.5});
    const double turned = random.chance(0.25) ? -1 : 1;  // A prone patient, as a few LIDC scans have.
    const Vector half = chest.half_size_mm();
    const Index size{static_cast<int>(2 * (half.x + 10) / pixel_mm), static_cast<int>(2 * (half.y + 14) / pixel_mm),
                     static_cast<int>(2 * half.z / slice_mm)};
    return Grid::centred(size, {}, {{{turned * pixel_mm, 0, 0}, {0, turned * pixel_mm, 0}, {0, 0, slice_mm}}});
}

/// Moves `value` towards `inside` by the share of a voxel, `width_mm` across, that lies inside a surface.
void cover(float& value, float inside, double distance_mm, double width_mm) {
    value += (inside - value) * static_cast<float>(std::clamp(0.5 - distance_mm / width_mm, 0.0, 1.0));
}

void paint_chest(const Chest& chest, float lung_hu, Volume<float>& hu) {
    const Vector spacing = hu.grid().spacing_mm();
    const double width_mm = (spacing.x + spacing.z) / 2;
    parallel_for(hu.size().z, [&](int z) {
        Box{{0, 0, z}, {hu.size().x, hu.size().y, z + 1}}.for_each([&](const Index& i) {
            const WorldPoint point = hu.grid().to_world(i);
            float& value = hu[i] = room_hu;
            const double body_mm = chest.body_mm(point);
            if (body_mm < width_mm) {
                const double lungs_mm = chest.lungs_mm(point);
                cover(value, body_mm > -7 ? fat_hu : tissue_hu, body_mm, width_mm);
                cover(value, lung_hu + 0.35F * static_cast<float>(point.y), lungs_mm, width_mm);  // Denser at the back.
                cover(value, bone_hu, lungs_mm > 0 ? chest.bone_mm(point) : width_mm, width_mm);
            }
        });
    });
}

/// Calls `mix(value, share)` with the share of each voxel that the tube fills, sampled at three depths of the slice.
template <class Mix>
void paint_tube(const Tube& tube, Volume<float>& hu, const Mix& mix) {
    const Grid& grid = hu.grid();
    const Vector spacing = grid.spacing_mm();
    const double reach_mm =
        length(tube.to - tube.from) / 2 + std::max(tube.from_radius_mm, tube.to_radius_mm) + spacing.z;
    grid.box_around(tube.from + (tube.to - tube.from) * 0.5, reach_mm).for_each([&](const Index& i) {
        const WorldPoint point = grid.to_world(i);
        if (tube.distance_mm(point) < spacing.z) {
            double share = 0;
            for (const double depth : {-1.0, 0.0, 1.0}) {
                share +=
                    std::clamp(0.5 - tube.distance_mm(point + grid.step_mm(2) * (depth / 3)) / spacing.x, 0.0, 1.0) / 3;
            }
            mix(hu[i], static_cast<float>(share));
        }
    });
}

void add_tissue(const Tube& tube, float density_hu, float lung_hu, Volume<float>& hu) {
    paint_tube(tube, hu,
               [&](float& value, float share) { value = std::max(value, lung_hu + (density_hu - lung_hu) * share); });
}

struct Trees {
    std::vector<Tube> vessels;
    std::vector<Tube> airways;
};

WorldPoint propose_place(NoduleKind kind, double radius_mm, const Chest& chest, const Trees& trees, Random& random) {
    if (kind == NoduleKind::vessel_attached) {
        const Tube& vessel = random.pick(trees.vessels);
        const Vector aside = unit(cross(vessel.to - vessel.from, {random.normal(), random.normal(), random.normal()}));
        return vessel.from_radius_mm > 0.9 ? vessel.to + aside * (0.8 * radius_mm) : WorldPoint{};
    }
    return chest.random_lung_point(0, random);
}

PhantomNodule place_nodule(NoduleKind kind, const Chest& chest, const Trees& trees,
                           const std::vector<PhantomNodule>& placed, Random& random) {
    const double radius_mm =
        (kind == NoduleKind::ground_glass ? random.uniform(8, 15) : random.log_uniform(5.5, 16)) / 2;
    for (int attempt = 0; attempt < 100000; ++attempt) {
        const WorldPoint centre = propose_place(kind, radius_mm, chest, trees, random);
        const double depth = -chest.lungs_mm(centre) / radius_mm;
        const bool at_depth =
            kind == NoduleKind::pleural ? depth > 0.5 && depth < 0.8 && chest.bone_mm(centre) < 20 : depth > 1.5;
        const auto crowds = [&](const PhantomNodule& other) {
            return length(other.nodule.centre - centre) < other.nodule.radius_mm() + radius_mm + 8;
        };
        const auto hides = [&](const Tube& tube) {
            return tube.from_radius_mm > 1.6 && tube.distance_mm(centre) < radius_mm + 1;
        };
        if (at_depth && std::ranges::none_of(placed, crowds) && std::ranges::none_of(trees.vessels, hides) &&
            std::ranges::none_of(trees.airways, hides)) {
            return {{centre, 2 * radius_mm}, kind};
        }
    }
    throw Error("the phantom's lungs have no room for more than {} nodules", placed.size());
}

void paint_trees(const Trees& trees, float lung_hu, Volume<float>& hu) {
    for (const Tube& vessel : trees.vessels) {
        add_tissue(vessel, tissue_hu, lung_hu, hu);
    }
    for (const Tube& lumen : trees.airways) {
        add_tissue({lumen.from, lumen.to, 1.2 * lumen.from_radius_mm + 0.3, 1.2 * lumen.to_radius_mm + 0.2}, tissue_hu,
                   lung_hu, hu);
    }
    for (const Tube& lumen : trees.airways) {
        paint_tube(lumen, hu, [](float& value, float share) { value += (room_hu - value) * share; });
    }
}

/// What the scanner adds: noise, and the blur of its reconstruction.
CtVolume acquire(Volume<float> hu, const WorldPoint& origin, Random& random) {
    const double noise_hu = random.uniform(15, 50);
    const std::uint64_t noise_seed = random.bits();
    parallel_for(hu.size().z, [&](int z) {
        Random noise{noise_seed, static_cast<std::uint64_t>(z)};
        for (float& value : hu.slice(z)) {
            value += static_cast<float>(noise_hu * noise.uniform(-1.7, 1.7));  // The blur makes it close to normal.
        }
    });
    blur_axis(hu, 0, blur_mm / hu.grid().spacing_mm().x);
    blur_axis(hu, 1, blur_mm / hu.grid().spacing_mm().y);
    CtVolume scan(Grid(hu.size(), origin, hu.grid().steps_mm()));
    std::ranges::transform(hu.voxels(), scan.voxels().begin(),
                           [](float value) { return static_cast<std::int16_t>(std::max<float>(value, air_hu)); });
    return scan;
}

}  // namespace

std::string_view name_of(NoduleKind kind) {
    constexpr std::array<std::string_view, kind_count> names{"solid", "ground-glass", "vessel-attached", "pleural"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string phantom_id(const PhantomSettings& settings) {
    return std::format("phantom-{}-{:03}", settings.seed, settings.number);
}

Phantom make_phantom(const PhantomSettings& settings) {
    Random random{settings.seed, settings.number};
    const Chest chest(settings.scale, random);
    const Trees trees{chest.grow_vessels(random), chest.grow_airways(random)};
    const auto lung_hu = static_cast<float>(random.uniform(-880, -810));
    Volume<float> hu(choose_grid(chest, random));
    paint_chest(chest, lung_hu, hu);
    paint_trees(trees, lung_hu, hu);

    std::vector<PhantomNodule> nodules;
    for (std::uint64_t turn = settings.number; std::ssize(nodules) < settings.nodules; ++turn) {
        const auto& [nodule, kind] = nodules.emplace_back(
            place_nodule(static_cast<NoduleKind>(turn % kind_count), chest, trees, nodules, random));
        const double density_hu =
            kind == NoduleKind::ground_glass ? random.uniform(-580, -400) : random.uniform(-20, 70);
        add_tissue({nodule.centre, nodule.centre, nodule.radius_mm(), nodule.radius_mm()},
                   static_cast<float>(density_hu), lung_hu, hu);
    }

    const Vector table_position{random.uniform(-30, 30), random.uniform(-180, 30), random.uniform(-400, 200)};
    for (PhantomNodule& placed : nodules) {
        placed.nodule.centre = placed.nodule.centre + table_position;
    }
    const WorldPoint origin = hu.grid().origin() + table_position;
    const std::string id = phantom_id(settings);
    return {{id, acquire(std::move(hu), origin, random), patient_group_of(id)}, nodules};
}

}  // namespace nodulekit
