#include "outliner/network.h"

#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::outliner {
namespace {

constexpr int block_voxels = folded_block * folded_block * folded_block;
/// Nine nodules in ten are solid, so the other two kinds count for more.
constexpr std::array<float, texture_names.size()> texture_weights{1, 4, 2};

struct Example {
    Volume<float> hu;
    Volume<float> inside;
    std::optional<Texture> texture;
};

/// A detector misplaces and missizes its findings by up to about this much.
Grid grid_around(const Nodule& nodule, const Sampler& sampler, Random& random) {
    const double miss = random.uniform();
    const WorldPoint centre = scatter(nodule.centre, miss * (0.8 + 0.2 * nodule.diameter_mm), random);
    const double spacing_mm = spacing_for(nodule.diameter_mm * std::exp(0.3 * std::clamp(random.normal(), -2.0, 2.0)));
    return sampler.augmented_grid(crop_size, centre, Vector{1, 1, 1} * (spacing_mm * random.uniform(0.95, 1.1)),
                                  random);
}

/// Real vessels and walls, but nothing above or below the nodule.
Example alone(const Sampler& sampler, Random& random) {
    const Donor& donor = random.pick(sampler.donors());
    const Grid grid = grid_around(donor.nodule, sampler, random);
    return {sampler.render(donor, grid, random), resample(donor.outline, grid, 0.0F), donor.texture};
}

/// Surroundings on every side, but not the nodule's own.
Example transplanted(const Sampler& sampler, Random& random) {
    const Scene scene = sampler.choose(Subject::nodule, random);
    const Graft& graft = scene.grafts.front();
    const Grid grid = grid_around(scene.focus, sampler, random);
    return {sampler.render(scene, grid, random), resample(graft.donor->outline, graft.in_donor(grid), 0.0F),
            graft.contrast == 1 ? graft.donor->texture : std::nullopt};
}

}  // namespace

Settings::Settings(Config& config)
    : width(config.integer("outliner.width", 24, {8, 256})),
      batch(config.integer("outliner.batch", 12, {2, 4096})),
      alone_share(config.number("outliner.alone_share", 0.6, {0, 1})),
      balls_per_donor(config.number("outliner.balls_per_donor", 0.6, {0, 100})) {}

Network::Network(const Settings& settings)
    : settings_(settings),
      fine_(register_module("fine", nn::ConvStack(block_voxels, settings.width, 2, 1))),
      middle_(register_module("middle", nn::ConvStack(settings.width, 2 * settings.width, 1, 2))),
      coarse_(register_module("coarse", nn::ConvStack(2 * settings.width, 3 * settings.width, 2, 2))),
      lift_coarse_(register_module("lift_coarse", nn::ConvBlock(3 * settings.width, 2 * settings.width, 1))),
      merge_middle_(register_module("merge_middle", nn::ConvBlock(2 * settings.width, 2 * settings.width))),
      lift_middle_(register_module("lift_middle", nn::ConvBlock(2 * settings.width, settings.width, 1))),
      merge_fine_(register_module("merge_fine", nn::ConvBlock(settings.width, settings.width))),
      inside_(register_module("inside", torch::nn::Linear(settings.width, block_voxels))),
      texture_(register_module("texture", torch::nn::Linear(3 * settings.width, texture_names.size()))) {
    inside_->bias.detach().fill_(-3);  // About one voxel in twenty is nodule.
}

Logits Network::forward(const at::Tensor& volumes) {
    const at::Tensor fine = fine_(volumes);
    const at::Tensor middle = middle_(fine);
    const at::Tensor coarse = coarse_(middle);
    const at::Tensor context = lift_middle_(merge_middle_(nn::add_upsampled(middle, lift_coarse_(coarse))));
    const at::Tensor central = nn::by_cell(coarse).slice(1, 1, 3).slice(2, 1, 3).slice(3, 1, 3).mean({1, 2, 3});
    return {nn::unfold_blocks(inside_(nn::by_cell(merge_fine_(nn::add_upsampled(fine, context))))), texture_(central)};
}

nn::NamedTensors Network::make_batch(const Sampler& sampler, const nn::BatchKey& key, at::ScalarType precision) const {
    const at::Tensor crops = nn::empty_volumes(settings_.batch, crop_size, folded_block, precision);
    const at::Tensor inside = nn::empty_records<float>(settings_.batch, crop_size);
    const at::Tensor texture = at::zeros({settings_.batch, texture_names.size()});
    parallel_for(settings_.batch, [&](int sample) {
        Random random = key.for_sample(static_cast<std::uint64_t>(sample));
        const Example example =
            random.chance(settings_.alone_share) ? alone(sampler, random) : transplanted(sampler, random);
        nn::put_volume(example.hu, window, crops, sample);
        std::ranges::copy(example.inside.voxels(), inside[sample].data_ptr<float>());
        if (example.texture) {
            const auto kind = static_cast<std::size_t>(*example.texture);
            texture[sample].data_ptr<float>()[kind] = texture_weights.at(kind);
        }
    });
    return {{"crops", crops}, {"inside", inside}, {"texture", texture}};
}

nn::NamedTensors Network::loss(const nn::NamedTensors& batch) {
    const Logits logits = forward(batch.at("crops"));
    const at::Tensor truth = batch.at("inside").flatten(1);
    const at::Tensor inside = logits.inside.flatten(1).sigmoid();
    // With squares, Dice is best at the true share of a partly filled voxel, so the shares still add up to the volume.
    const at::Tensor overlap = 2 * (inside * truth).sum(1) / ((inside.square() + truth.square()).sum(1) + 1);
    // Overlap hardly notices a rim that is slightly too thick all round, and the volume does.
    const at::Tensor volume_error = ((inside.sum(1) + 1) / (truth.sum(1) + 1)).log().abs();
    return {{"volume", 0.4 * volume_error.mean()},
            {"voxels", 2 * at::binary_cross_entropy_with_logits(logits.inside.flatten(1), truth)},
            {"dice", 1 - overlap.mean()},
            {"texture", -0.1 * (logits.texture.log_softmax(1) * batch.at("texture")).sum(1).mean()}};
}

}  // namespace nodulekit::outliner
