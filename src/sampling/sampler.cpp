#include "nodulekit/sampling/sampler.h"

#include <numbers>

#include "nodulekit/base/error.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/geometry/resample.h"
#include "sampling/appearance.h"

namespace nodulekit {
namespace {

constexpr int patience = 200;
constexpr double thin_slice_mm = 1.3;

}  // namespace

WorldPoint scatter(const WorldPoint& around, double reach_mm, Random& random) {
    return around + Vector{random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1)} * reach_mm;
}

Volume<float> nodule_shares(const Scene& scene, const Grid& grid) {
    Volume<float> shares = nodule_shares(*scene.scan, scene.scan->labels.value_or(Labels{}), grid);
    for (const Graft& graft : scene.grafts) {
        const Box box = grid.box_around(graft.centre, 2 * graft.nodule().radius_mm() + 4);
        if (!graft.decoy && !box.empty()) {
            const Grid around = grid.region(box);
            add_shares({around, resample(graft.donor->outline, graft.in_donor(around), 0.0F).storage()}, shares);
        }
    }
    return shares;
}

SamplerSettings::SamplerSettings(Config& config)
    : flip(config.flag("augment.flip", true)),
      rotate(config.flag("augment.rotate", true)),
      tilt_degrees(config.number("augment.tilt_degrees", 0, {0, 45})),
      tumble_share(config.number("augment.tumble_share", 0, {0, 1})),
      min_scale(config.number("augment.min_scale", 0.75, {0.25, 1})),
      max_scale(config.number("augment.max_scale", 1.25, {1, 4})),
      thicken_share(config.number("augment.thicken_share", 0, {0, 1})),
      thickest_slice_mm(config.number("augment.thickest_slice_mm", 3, {0.5, 10})),
      kernel_share(config.number("augment.kernel_share", 0, {0, 1})),
      noise_hu(config.number("augment.noise_hu", 0, {0, 1000})),
      gain(config.number("augment.gain", 0, {0, 0.5})),
      offset_hu(config.number("augment.offset_hu", 0, {0, 500})),
      transplant_share(config.number("transplant.share", 0, {0, 1})),
      transplant_min_scale(config.number("transplant.min_scale", 0.8, {0.25, 1})),
      transplant_max_scale(config.number("transplant.max_scale", 1.25, {1, 4})),
      faint_share(config.number("transplant.faint_share", 0.15, {0, 1})),
      faint_min_mm(config.number("transplant.faint_min_mm", 7, {3, 100})),
      decoy_share(config.number("transplant.decoy_share", 0.2, {0, 1})) {}

WorldPoint random_lung_point(const Case& scan, Random& random) {
    const Index size = scan.lungs.size();
    for (int attempt = 0; attempt < 100 * patience; ++attempt) {
        const WorldPoint point = scan.lungs.grid().to_world(
            VoxelPoint{random.uniform(0, size.x - 1), random.uniform(0, size.y - 1), random.uniform(0, size.z - 1)});
        if (is_lung(scan.lungs.at(point, outside_lungs))) {
            return point;
        }
    }
    throw Error("{}: its lung labels are empty; prepare it again", scan.id);
}

Sampler::Sampler(CaseList cases, std::vector<Donor> donors, const SamplerSettings& settings)
    : cases_(std::move(cases)), donors_(std::move(donors)), settings_(settings) {
    for (const Case* scan : cases_) {
        const Labels labels = scan->labels.value_or(Labels{});
        for (const Nodule& nodule : labels.nodules) {
            nodules_.emplace_back(scan, nodule);
        }
    }
    if (settings_.transplant_share == 0) {
        donors_.clear();
    }
    if (nodules_.empty() && donors_.empty()) {
        throw Error("the training scans hold no labelled nodule, and there is none to transplant");
    }
}

Scene Sampler::empty_scene(const Case& scan, Random& random) const {
    const double own_mm = scan.hu.grid().spacing_mm().z;
    const bool thicken = own_mm < settings_.thickest_slice_mm && random.chance(settings_.thicken_share);
    Scene scene{&scan,
                {},
                false,
                thicken ? random.uniform(own_mm, settings_.thickest_slice_mm) : own_mm,
                scan.labels.value_or(Labels{}),
                {}};
    scene.tumbles = settings_.tumble_share > 0 && own_mm < thin_slice_mm && random.chance(settings_.tumble_share);
    return scene;
}

const Donor& Sampler::pick_donor(const Scene& scene, Random& random) const {
    // A donor can be blurred to match its host but not sharpened, and a blurred thing in a sharp scan gives itself
    // away. A tumbled scene is blurred across other slices than the donor's.
    const double slice_mm = scene.tumbles ? thin_slice_mm : scene.slice_mm;
    const Donor* donor = &random.pick(donors_);
    for (int attempt = 0; attempt < 8 && donor->hu.grid().spacing_mm().z > 1.45 * slice_mm; ++attempt) {
        donor = &random.pick(donors_);
    }
    return *donor;
}

std::optional<Graft> Sampler::try_graft(const Scene& scene, const Donor& donor, const WorldPoint& start,
                                        Random& random) const {
    const double smallest = std::min(1.0, 3.5 / donor.nodule.diameter_mm);  // Under 3 mm it would be no nodule.
    const double scale =
        random.log_uniform(std::max(settings_.transplant_min_scale, smallest), settings_.transplant_max_scale);
    std::optional<Graft> graft = place_graft(*scene.scan, scene.labels, donor, start, scale, random);
    // A small or already faint nodule would vanish.
    const bool can_fade =
        donor.nodule.diameter_mm * scale > settings_.faint_min_mm && donor.hu.at(donor.nodule.centre, air_hu) > -200;
    if (graft && can_fade && random.chance(settings_.faint_share)) {
        graft->contrast = static_cast<float>(random.uniform(0.35, 0.9));
    }
    return graft;
}

std::optional<Scene> Sampler::try_nodule(Random& random) const {
    if (donors_.empty() || (!nodules_.empty() && !random.chance(settings_.transplant_share))) {
        const auto& [scan, nodule] = random.pick(nodules_);
        Scene scene = empty_scene(*scan, random);
        scene.focus = {nodule.centre, 2 * nodule.radius_mm()};
        return scene;
    }
    // Some go beside hard negatives, or the network could learn those places instead of what is in them.
    const HardNegative* beside =
        !hard_negatives_.empty() && random.chance(0.25) ? &random.pick(hard_negatives_) : nullptr;
    Scene scene = empty_scene(beside != nullptr ? *cases_[beside->case_index] : *random.pick(cases_), random);
    const Donor& donor = pick_donor(scene, random);
    for (int attempt = 0; attempt < patience; ++attempt) {
        const WorldPoint start =
            beside != nullptr ? scatter(beside->finding.centre, 12, random) : random_lung_point(*scene.scan, random);
        if (const std::optional<Graft> graft = try_graft(scene, donor, start, random)) {
            scene.focus = scene.labels.nodules.emplace_back(graft->nodule());
            scene.grafts.push_back(*graft);
            return scene;
        }
    }
    return std::nullopt;
}

Scene Sampler::choose_negative(Subject subject, Random& random) const {
    if (subject == Subject::hard_negative && !hard_negatives_.empty()) {
        const double place = random.uniform() * random.uniform();  // Favours the front, where the hardest are.
        const HardNegative& negative =
            hard_negatives_[static_cast<std::size_t>(place * static_cast<double>(hard_negatives_.size()))];
        Scene scene = empty_scene(*cases_[negative.case_index], random);
        scene.focus = {negative.finding.centre, negative.finding.diameter_mm};
        return scene;
    }
    Scene scene = empty_scene(*random.pick(cases_), random);
    for (int attempt = 0; attempt < patience; ++attempt) {
        scene.focus.centre = random_lung_point(*scene.scan, random);
        const bool dense = scene.scan->hu.at(scene.focus.centre, air_hu) > -500;
        if (!scene.labels.touch(scene.focus.centre, 4) && (subject == Subject::lung || dense)) {
            break;
        }
    }
    return scene;
}

Scene Sampler::choose(Subject subject, Random& random) const {
    if (subject == Subject::nodule) {
        for (int attempt = 0; attempt < patience; ++attempt) {
            if (std::optional<Scene> scene = try_nodule(random)) {
                scene->is_nodule = true;
                return std::move(*scene);
            }
        }
        throw Error("no donor nodule fits into the training scans' lungs");
    }
    Scene scene = choose_negative(subject, random);
    if (!donors_.empty() && random.chance(settings_.decoy_share)) {
        const Donor& donor = pick_donor(scene, random);
        if (donor.to_plain_lung_mm) {
            scene.grafts.push_back({&donor, scene.focus.centre, Grid().steps_mm(), 1, true});
        }
    }
    return scene;
}

void Sampler::add_transplants(Scene& scene, const WorldPoint& around, double reach_mm, int count,
                              Random& random) const {
    for (int added = 0; added < count && !donors_.empty(); ++added) {
        const Donor& donor = pick_donor(scene, random);
        for (int attempt = 0; attempt < 12; ++attempt) {
            const std::optional<Graft> graft = try_graft(scene, donor, scatter(around, reach_mm, random), random);
            if (graft && length(graft->centre - scene.focus.centre) > graft->nodule().radius_mm() + 8) {
                scene.labels.nodules.push_back(graft->nodule());
                scene.grafts.push_back(*graft);
                break;
            }
        }
    }
}

Grid Sampler::augmented_grid(const Index& size, const WorldPoint& centre, const Vector& spacing_mm,
                             Random& random) const {
    const double scale = random.log_uniform(settings_.min_scale, settings_.max_scale);
    const double turn = settings_.rotate ? random.angle() : 0;
    const Vector tilt_axis = rotated({1, 0, 0}, {0, 0, 1}, random.angle());
    const double tilt = random.uniform() * random.uniform() * settings_.tilt_degrees * std::numbers::pi / 180;
    Grid::Steps steps{};
    int axis = 0;
    for (Vector& step : steps) {
        step[axis] = spacing_mm[axis] / scale * (settings_.flip ? random.sign() : 1);
        step = rotated(rotated(step, {0, 0, 1}, turn), tilt_axis, tilt);
        ++axis;
    }
    return Grid::centred(size, centre, steps);
}

Grid Sampler::augmented_cube(const Scene& scene, const Index& size, const WorldPoint& centre, double spacing_mm,
                             Random& random) const {
    const Grid upright = augmented_grid(size, centre, Vector{1, 1, 1} * spacing_mm, random);
    if (!scene.tumbles) {
        return upright;
    }
    const Vector axis = rotated({1, 0, 0}, {0, 0, 1}, random.angle());
    const double tilt = std::acos(random.uniform());  // Evenly over the sphere.
    Grid::Steps steps = upright.steps_mm();
    std::ranges::for_each(steps, [&](Vector& step) { step = rotated(step, axis, tilt); });
    return Grid::centred(size, centre, steps);
}

Volume<float> Sampler::render(const Donor& donor, const Grid& grid, Random& random) const {
    Volume<float> hu = resample(donor.hu, grid, donor.background_hu);
    vary_appearance(hu, donor.hu.grid().spacing_mm().z, settings_, random);
    return hu;
}

Volume<float> Sampler::render(const Scene& scene, const Grid& grid, Random& random) const {
    Volume<float> hu = resample(scene.scan->hu, grid, float{air_hu});
    thicken_slices(hu, scene.scan->hu.grid().spacing_mm().z, scene.slice_mm);
    for (const Graft& graft : scene.grafts) {
        blend_graft(graft, scene.slice_mm, hu);
    }
    vary_appearance(hu, scene.slice_mm, settings_, random);
    return hu;
}

}  // namespace nodulekit
