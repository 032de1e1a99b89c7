#include <format>

#include "methods/scout/encoding.h"
#include "methods/scout/stages.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::scout {
namespace {

constexpr Index crop_size{rescorer_crop, rescorer_crop, rescorer_crop};
constexpr Index one_cell{1, 1, 1};
constexpr std::array close_subjects{Subject::nodule, Subject::hard_negative, Subject::hard_negative};
constexpr std::array depths{2, 2, 2, 1};
constexpr int last_map_cells = 8;
/// What a candidate that is not rescored is given; no rescored one gets less, so the order stays sound.
constexpr double lowest_logit = -8;

/// The first four views each mirror two axes or none, so that together they favour no side.
Grid view_of(const Finding& candidate, int view, double finest_mm) {
    constexpr std::array<Vector, 4> mirrors{{{1, 1, 1}, {-1, -1, 1}, {-1, 1, -1}, {1, -1, -1}}};
    const Vector step =
        mirrors.at(static_cast<std::size_t>(view % 4)) * rescorer_spacing_mm(candidate.diameter_mm, finest_mm);
    Grid::Steps steps{{{step.x, 0, 0}, {0, step.y, 0}, {0, 0, step.z}}};
    if (view >= 4) {
        std::swap(steps[0], steps[1]);
    }
    return Grid::centred(crop_size, candidate.centre, steps);
}

}  // namespace

RescorerImpl::RescorerImpl(const RescorerSettings& settings)
    : settings_(settings),
      head_(register_module("head", torch::nn::Linear(std::int64_t{settings.widths.back()} * last_map_cells,
                                                      nn::field_count<Prediction>))) {
    int in = folded_block * folded_block * folded_block;
    for (std::size_t level = 0; level < depths.size(); ++level) {
        const int out = settings.widths[level];
        levels_.emplace_back(register_module(std::format("level{}", level),
                                             nn::ConvStack(in, out, depths.at(level), level == 0 ? 1 : 2)));
        in = out;
    }
}

at::Tensor RescorerImpl::forward(at::Tensor volumes) {
    for (nn::ConvStack& level : levels_) {
        volumes = level(volumes);
    }
    // Adam moves every weight of the head at once; unscaled, so many inputs would swing the logit at each step.
    return head_(nn::by_cell(volumes).reshape({volumes.size(0), 1, 1, 1, -1}) / last_map_cells);
}

Examples RescorerImpl::make_examples(const Sampler& sampler, const nn::BatchKey& key, at::ScalarType precision) const {
    Examples examples{nn::empty_volumes(settings_.batch, crop_size, folded_block, precision),
                      nn::empty_records<Target>(settings_.batch, one_cell)};
    parallel_for(settings_.batch, [&](int sample) {
        const auto index = static_cast<std::uint64_t>(sample);
        Random random = key.for_sample(2 * index + 1);
        const Scene scene = sampler.choose(close_subjects.at(index % close_subjects.size()), random);
        // The proposer misplaces and missizes its candidates by about this much.
        const double diameter_mm = scene.focus.diameter_mm * random.log_uniform(0.8, 1.25);
        const WorldPoint centre = scatter(scene.focus.centre, 0.8 + 0.1 * diameter_mm, random);
        const double spacing_mm = rescorer_spacing_mm(diameter_mm, settings_.spacing_mm);
        const Grid grid = sampler.augmented_cube(scene, crop_size, centre, spacing_mm, random);
        nn::put_volume(sampler.render(scene, grid, random), window, examples.crops, sample);
        nn::view_records<Target>(examples.targets, sample, grid.region({{}, one_cell}))[{}] =
            scene.is_nodule ? Target{1, 1, 1, encode_shape(scene.focus, grid, centre)} : Target{0, 1, 0, {}};
    });
    return examples;
}

void RescorerImpl::rescore(const Case& scan, std::vector<Finding>& candidates, const nn::Device& device) {
    const int count = std::min(static_cast<int>(candidates.size()), settings_.candidates);
    if (count == 0) {
        return;
    }
    const int views = settings_.views;
    const auto grid_of = [&](int sample) {
        return view_of(candidates[static_cast<std::size_t>(sample / views)], sample % views, settings_.spacing_mm);
    };
    const at::Tensor input = nn::empty_volumes(std::int64_t{count} * views, crop_size, folded_block, device.precision);
    parallel_for(count * views, [&](int sample) {
        nn::put_volume(resample(scan.hu, grid_of(sample), float{air_hu}), window, input, sample);
    });
    const at::Tensor output = forward(input.to(device.where)).cpu().contiguous();

    int sample = 0;
    for (Finding& candidate : candidates) {
        double logit = lowest_logit;
        if (sample < count * views) {
            Vector shift;
            double diameter_mm = 0;
            logit = 0;
            for (const int end = sample + views; sample < end; ++sample) {
                const Grid grid = grid_of(sample);
                const Prediction prediction =
                    nn::view_records<Prediction>(output, sample, grid.region({{}, one_cell}))[{}];
                const Finding seen = decode(prediction, grid, candidate.centre);
                logit += static_cast<double>(prediction.logit) / views;
                shift = shift + (seen.centre - candidate.centre) * (1.0 / views);
                diameter_mm += seen.diameter_mm / views;
            }
            // It learnt shapes from nodules alone, so its correction counts as far as it believes in this one.
            const double belief = to_probability(logit);
            if (scan.in_search_region(candidate.centre + shift * belief)) {
                candidate.centre = candidate.centre + shift * belief;
            }
            candidate.diameter_mm = std::lerp(candidate.diameter_mm, diameter_mm, belief);
        }
        candidate.probability =
            to_probability(std::lerp(to_logit(candidate.probability), std::max(logit, lowest_logit), settings_.weight));
    }
}

}  // namespace nodulekit::scout
