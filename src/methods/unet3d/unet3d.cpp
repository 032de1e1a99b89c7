#include "methods/unet3d/dual_path.h"
#include "methods/unet3d/unet.h"
#include "nn/crops.h"
#include "nn/losses.h"
#include "nodulekit/base/log.h"

namespace nodulekit::unet3d {
namespace {

constexpr int smallest_crop = 32;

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
        std::vector<Finding> candidates = nn::segment_scan(
            scan, settings_.input, {shape_->value().crop, coarsest_stride, smallest_crop, settings_.threshold}, device,
            [&](const at::Tensor& volumes) { return unet_(volumes); });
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

    Settings settings_;
    nn::TrainedShape shape_;
    UNet unet_;
    DualPathNet reducer_ = nullptr;
};

const MethodRegistration registration("unet3d", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::unet3d
