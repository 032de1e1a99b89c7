#include "nn/crops.h"

#include <ranges>

#include "nodulekit/base/parallel.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/data/measurement.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::nn {
namespace {

/// Enough to fill the device. On a CPU, more would only push the maps out of the cache.
std::size_t voxels_at_once(const Device& device) {
    return device.where.is_cuda() ? std::size_t{1} << 22
                                  : std::size_t{230'000} * static_cast<std::size_t>(std::min(thread_count(), 8));
}

constexpr double full_byte = 255;

/// Each connected group of voxels, with its mean probability. `probabilities` are in 255ths, and 0 under the threshold.
std::vector<Finding> candidates_in(const Mask& probabilities) {
    const Grid& grid = probabilities.grid();
    std::vector<Finding> candidates;
    for (const Component& part : connected_components(probabilities, Connect::in_3d)) {
        const auto count = static_cast<double>(part.voxel_count);
        double probability = 0;
        part.for_each([&](const Index& i) { probability += probabilities[i] / full_byte; });

        // Dice drives nearly every voxel to 0 or 1, so a speck would tie with a nodule. It counts as partly background.
        candidates.push_back({grid.to_world(part.centre()), probability / (count + 10 / grid.voxel_volume_mm3()),
                              diameter_of_volume(count * grid.voxel_volume_mm3())});
    }
    return candidates;
}

}  // namespace

CropSettings::CropSettings(Config& config, const BatchShape& shape, int stride, double usual_spacing_mm)
    : wanted(read_batch_shape(config, shape, stride)),
      spacing_mm(config.number("input.spacing_mm", usual_spacing_mm, {0.4, 4})),
      window{static_cast<float>(config.number("input.low_hu", -1200, {-3000, -1})),
             static_cast<float>(config.number("input.high_hu", 600, {0, 5000}))},
      outside_hu(static_cast<float>(config.number("input.outside_hu", 0, {-3000, 5000}))),
      nodule_share(config.number("input.nodule_share", 0.7, {0.01, 1})) {}

at::Tensor Crops::masks() const {
    at::Tensor shares = empty_records<float>(std::ssize(crops), crops.front().grid.size());
    parallel_for(crops.size(), [&](std::size_t i) {
        std::ranges::copy(nodule_shares(crops[i].scene, crops[i].grid).voxels(),
                          shares[static_cast<std::int64_t>(i)].data_ptr<float>());
    });
    return shares;
}

Crops render_crops(const Sampler& sampler, const BatchKey& key, const CropSettings& settings, int count,
                   const Index& size, at::ScalarType precision, const std::function<Scene(int, Random&)>& place,
                   const std::function<double(const Scene&)>& reach_mm) {
    Crops batch{empty_volumes(count, size, 1, precision), std::vector<Crop>(static_cast<std::size_t>(count))};
    parallel_for(count, [&](int sample) {
        Random random = key.for_sample(static_cast<std::uint64_t>(sample));
        auto& [scene, grid] = batch.crops[static_cast<std::size_t>(sample)];
        scene = place(sample, random);
        // The focus is moved along the crop's own axes, so that it can lie in a corner but never outside.
        const Grid centred = sampler.augmented_cube(scene, size, scene.focus.centre, settings.spacing_mm, random);
        Vector shift = scatter({}, reach_mm(scene) / settings.spacing_mm, random) - WorldPoint{};
        shift.z = size.z > 1 ? shift.z : 0;
        grid = Grid(size, centred.to_world(VoxelPoint{} + shift), centred.steps_mm());
        Volume<float> hu = sampler.render(scene, grid, random);
        fill_outside_search_region(*scene.scan, settings.outside_hu, hu);
        put_volume(hu, settings.window, batch.volumes, sample);
    });
    return batch;
}

Crops draw_crops(const Sampler& sampler, const BatchKey& key, const CropSettings& settings, const BatchShape& shape,
                 at::ScalarType precision) {
    const double reach_mm = (shape.crop / 2.0 - halo_of(shape.crop)) * settings.spacing_mm;
    const auto place = [&](int sample, Random& random) {
        if (!key.in_share(sample, shape.batch, settings.nodule_share)) {
            return sampler.choose(Subject::lung, random);
        }
        Scene scene = sampler.choose(Subject::nodule, random);
        sampler.add_transplants(scene, scene.focus.centre, 1.2 * reach_mm, static_cast<int>(random.below(3)), random);
        return scene;
    };
    return render_crops(sampler, key, settings, shape.batch, {shape.crop, shape.crop, shape.crop}, precision, place,
                        [=](const Scene& /*scene*/) { return reach_mm; });
}

void for_inputs(const Case& scan, const std::vector<Grid>& grids, const CropSettings& settings, const Device& device,
                const std::function<void(std::size_t, const at::Tensor&)>& visit) {
    for (std::size_t first = 0; first < grids.size();) {
        const std::size_t room =
            std::clamp<std::size_t>(voxels_at_once(device) / grids[first].voxel_count(), 1, grids.size() - first);
        const auto alike = std::span(grids).subspan(first, room);
        const auto count = static_cast<std::size_t>(
            std::ranges::find_if(alike, [&](const Grid& grid) { return grid.size() != grids[first].size(); }) -
            alike.begin());
        const at::Tensor input =
            empty_volumes(static_cast<std::int64_t>(count), grids[first].size(), 1, device.precision);
        const auto fill = [&](std::size_t i) {
            Volume<float> hu = resample(scan.hu, grids[first + i], float{air_hu});
            fill_outside_search_region(scan, settings.outside_hu, hu);
            put_volume(hu, settings.window, input, static_cast<std::int64_t>(i));
        };
        // With fewer cubes than threads, the threads share each cube's slices instead.
        if (std::cmp_less(count, thread_count()) && grids[first].size().z > 1) {
            std::ranges::for_each(std::views::iota(std::size_t{0}, count), fill);
        } else {
            parallel_for(count, fill);
        }
        visit(first, input.to(device.where));
        first += count;
    }
}

std::vector<Grid> inputs_of(const std::vector<Tile>& tiles, const Grid& whole) {
    std::vector<Grid> grids;
    std::ranges::transform(tiles, std::back_inserter(grids),
                           [&](const Tile& tile) { return whole.region(tile.input); });
    return grids;
}

std::vector<Grid> cubes_around(std::span<const Finding> findings, int side, double spacing_mm) {
    const Grid::Steps steps = Grid::aligned({1, 1, 1}, {}, Vector{1, 1, 1} * spacing_mm).steps_mm();
    std::vector<Grid> grids;
    std::ranges::transform(findings, std::back_inserter(grids), [&](const Finding& finding) {
        return Grid::centred({side, side, side}, finding.centre, steps);
    });
    return grids;
}

std::vector<Mask> segment_findings(const Case& scan, std::span<const Finding> findings, const CropSettings& settings,
                                   int side, const Device& device, const Logits& logits_of) {
    const std::vector<Grid> grids = cubes_around(findings, side, settings.spacing_mm);
    std::vector<Mask> masks;
    for_inputs(scan, grids, settings, device, [&](std::size_t /*first*/, const at::Tensor& input) {
        const at::Tensor logits = logits_of(input).cpu().contiguous();
        for (std::int64_t sample = 0; sample < logits.size(0); ++sample) {
            const Grid& grid = grids[masks.size()];
            const Nodule ball{grid.centre(), std::max(findings[masks.size()].diameter_mm, 4.0)};
            Mask& mask = masks.emplace_back(grid, 0);
            const Mask positive =
                select(view_records<float>(logits, sample, grid), [](float logit) { return logit > 0; });
            for (const Component& part : connected_components(positive, Connect::in_3d)) {
                bool reaches = false;
                part.for_each([&](const Index& i) { reaches = reaches || ball.contains(grid.to_world(i)); });
                paint(mask, part, reaches ? 1 : 0);
            }
        }
    });
    return masks;
}

std::vector<Finding> segment_scan(const Case& scan, const CropSettings& settings, const Segmenting& how,
                                  const Device& device, const Logits& logits_of) {
    const Grid whole = search_grid(scan, settings.spacing_mm, 1);
    std::vector<Tile> tiles = plan_equal_tiles(scan, whole, Index{how.side, how.side, how.side}, halo_of(how.side));
    std::ranges::for_each(tiles, [&](Tile& tile) { tile.trim(halo_of(how.side), how.stride, how.least_side); });
    const std::vector<Grid> grids = inputs_of(tiles, whole);
    Mask probabilities(whole, 0);
    for_inputs(scan, grids, settings, device, [&](std::size_t first, const at::Tensor& volumes) {
        const at::Tensor output = logits_of(volumes).sigmoid().cpu().contiguous();
        for (std::int64_t sample = 0; sample < output.size(0); ++sample, ++first) {
            const Volume<float> own = view_records<float>(output, sample, grids[first]);
            tiles[first].core.for_each([&](const Index& i) {
                const float probability = own[i - tiles[first].input.begin];
                probabilities[i] = static_cast<std::uint8_t>(probability > how.threshold ? probability * full_byte : 0);
            });
        }
    });
    return candidates_in(probabilities);
}

}  // namespace nodulekit::nn
