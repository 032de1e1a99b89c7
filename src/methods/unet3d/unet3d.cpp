#include "methods/unet3d/dual_path.h"
#include "methods/unet3d/unet.h"
#include "nn/crops.h"
#include "nn/losses.h"
#include "nodulekit/base/log.h"
#include "nodulekit/data/measurement.h"
#include "nodulekit/geometry/morphology.h"

namespace nodulekit::unet3d {
namespace {

constexpr double full_byte = 255;
constexpr int smallest_crop = 32;

/// Each connected group of voxels, with its mean probability. `probabilities` are in 255ths, and 0 under the threshold.
std::vector<Finding> candidates_in(const Mask& probabilities) {
    const Grid& grid = probabilities.grid();
    std::vector<Finding> candidates;
    for (const Component& part : connected_components(probabilities, Connect::in_3d)) {
        const auto count = static_cast<double>(part.voxel_count);
        Vector sum;
        double probability = 0;
        part.for_each([&](const Index& i) {
            sum = sum + (centre_of(i) - VoxelPoint{});
            probability += probabilities[i] / full_byte;
        });
        // Dice drives nearly every voxel to 0 or 1, so a speck would tie with a nodule. It counts as partly background.
        candidates.push_back({grid.to_world(VoxelPoint{} + sum * (1 / count)),
                              probability / (count + 10 / grid.voxel_volume_mm3()),
                              diameter_of_volume(count * grid.voxel_volume_mm3())});
    }
    return candidates;
}

/// The two networks learn side by side and share no weights. The pair's mistakes become the reducer's negatives.
class Network : public nn::Network {
public:
    struct Settings {
        explicit Settings(Config& config)
            : input(config, {96, 4}, coarsest_stride),
              unet(config),
              reducer(config),
              threshold(config.number("unet.threshold", 0.5, {0.01, 0.99})) {}

        nn::CropSettings input;
        UNetSettings unet;
        ReducerSettings reducer;
        double threshold;
    };

    explicit Network(const Settings& settings)
        : settings_(settings),
          shape_(register_module("shape", nn::TrainedShape(workload_of(settings)))),
          unet_(register_module("unet", UNet(settings.unet))) {
        if (settings.reducer.enabled) {
            reducer_ = register_module("reducer", DualPathNet(settings.reducer));
        }
    }

    void begin(const Sampler& /*sampler*/, const Budget& budget) override { shape_->fit(budget); }

    [[nodiscard]] nn::NamedTensors make_batch(const Sampler& sampler, const nn::BatchKey& key,
                                              at::ScalarType precision) const override {
        const nn::Crops wide = nn::draw_crops(sampler, key, settings_.input, shape_->value(), precision);
        nn::NamedTensors batch{{"crops", wide.volumes}, {"masks", wide.masks()}};
        if (reducer_) {
            const auto place = [&](int sample, Random& random) {
                return sampler.choose(sample % 2 == 0 ? Subject::nodule : Subject::hard_negative, random);
            };
            // A candidate's centre is off by about this much.
            const auto reach_mm = [](const Scene& scene) { return 1 + 0.15 * scene.focus.diameter_mm; };
            const int side = settings_.reducer.crop;
            const nn::Crops close = nn::render_crops(sampler, key.other(), settings_.input, settings_.reducer.batch,
                                                     {side, side, side}, precision, place, reach_mm);
            std::vector<float> labels;
            std::ranges::transform(close.crops, std::back_inserter(labels),
                                   [](const nn::Crop& crop) { return crop.scene.is_nodule; });
            batch.insert({{"candidates", close.volumes}, {"labels", at::tensor(labels)}});
        }
        return batch;
    }

    nn::NamedTensors loss(const nn::NamedTensors& batch) override {
        nn::NamedTensors losses{{"dice", nn::dice_loss(unet_(batch.at("crops")), batch.at("masks"))}};
        if (reducer_) {
            losses["reducer"] =
                at::binary_cross_entropy_with_logits(reducer_(batch.at("candidates")), batch.at("labels"));
        }
        return losses;
    }

    std::vector<Finding> detect(const Case& scan, const nn::Device& device) override {
        std::vector<Finding> candidates = candidates_in(segment_nodules(scan, device));
        std::erase_if(candidates, [&](const Finding& candidate) { return !scan.in_search_region(candidate.centre); });
        log::debug("{}: {} candidates", scan.id, candidates.size());
        if (reducer_) {
            candidates =
                suppress_overlaps(std::move(candidates), 0, static_cast<std::size_t>(settings_.reducer.candidates));
            nn::for_inputs(scan, nn::cubes_around(candidates, settings_.reducer.crop, settings_.input.spacing_mm),
                           settings_.input, device, [&](std::size_t first, const at::Tensor& volumes) {
                               const at::Tensor logits = reducer_(volumes).cpu();
                               for (const float logit : nn::records_in<float>(logits)) {
                                   candidates[first++].probability *= to_probability(logit);
                               }
                           });
        }
        return best_findings(scan, std::move(candidates));
    }

    std::optional<std::vector<Mask>> segment(const Case& scan, std::span<const Finding> findings,
                                             const nn::Device& device) override {
        return nn::segment_findings(
            scan, findings, settings_.input, shape_->value().crop, device,
            [&](const at::Tensor& volumes) { return unet_(volumes) - to_logit(settings_.threshold); });
    }

private:
    static Workload workload_of(const Settings& settings) {
        const double width = settings.unet.widths[0];
        return {settings.input.wanted, {smallest_crop, 4}, coarsest_stride, 3, 400 * width * width, 100 * width};
    }

    Mask segment_nodules(const Case& scan, const nn::Device& device) {
        const int side = shape_->value().crop;
        const Grid whole = search_grid(scan, settings_.input.spacing_mm, 1);
        std::vector<Tile> tiles = plan_equal_tiles(scan, whole, Index{side, side, side}, nn::halo_of(side));
        // Nothing in a U-Net looks at its whole input, so a large tile at the lungs' rim need not be searched whole.
        std::ranges::for_each(tiles, [&](Tile& tile) { tile.trim(nn::halo_of(side), coarsest_stride, smallest_crop); });
        const std::vector<Grid> grids = nn::inputs_of(tiles, whole);
        Mask probabilities(whole, 0);
        nn::for_inputs(scan, grids, settings_.input, device, [&](std::size_t first, const at::Tensor& volumes) {
            const at::Tensor output = unet_(volumes).sigmoid().cpu().contiguous();
            for (std::int64_t sample = 0; sample < output.size(0); ++sample, ++first) {
                const Volume<float> own = nn::view_records<float>(output, sample, grids[first]);
                tiles[first].core.for_each([&](const Index& i) {
                    const float probability = own[i - tiles[first].input.begin];
                    probabilities[i] =
                        static_cast<std::uint8_t>(probability > settings_.threshold ? probability * full_byte : 0);
                });
            }
        });
        return probabilities;
    }

    Settings settings_;
    nn::TrainedShape shape_;
    UNet unet_;
    DualPathNet reducer_ = nullptr;
};

const MethodRegistration registration("unet3d", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::unet3d
