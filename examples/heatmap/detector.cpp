// A whole detector, to copy: a small network marks the nodules' voxels, and each patch of them is a finding.
#include "nn/blocks.h"
#include "nn/crops.h"
#include "nn/losses.h"

namespace nodulekit::heatmap {
namespace {

class Network : public nn::Network {
public:
    struct Settings {
        // Reading a key declares it, with its default and its range.
        explicit Settings(Config& config)
            : input(config, {.crop = 24, .batch = 6}, 1, 1.5), width(config.integer("heatmap.width", 8, {1, 256})) {}

        nn::CropSettings input;
        int width;
    };

    explicit Network(const Settings& settings)
        : input_(settings.input),
          layers_(register_module("layers", nn::ConvStack(1, settings.width, 4, 1))),
          output_(register_module("output", torch::nn::Linear(settings.width, 1))) {
        output_->bias.detach().fill_(-4);  // Few voxels are nodule.
    }

    [[nodiscard]] nn::NamedTensors make_batch(const Sampler& sampler, const nn::BatchKey& key,
                                              at::ScalarType precision) const override {
        const nn::Crops crops = nn::draw_crops(sampler, key, input_, input_.wanted, precision);
        return {{"crops", crops.volumes}, {"masks", crops.masks()}};
    }

    nn::NamedTensors loss(const nn::NamedTensors& batch) override {
        return {{"dice", nn::dice_loss(logits(batch.at("crops")), batch.at("masks"))}};
    }

    std::vector<Finding> detect(const Case& scan, const nn::Device& device) override {
        const auto logits_of = [&](const at::Tensor& volumes) { return logits(volumes); };
        return best_findings(scan, nn::segment_scan(scan, input_, {.side = 64}, device, logits_of));
    }

private:
    at::Tensor logits(const at::Tensor& volumes) { return output_(nn::by_cell(layers_(volumes))); }

    nn::CropSettings input_;
    nn::ConvStack layers_;
    torch::nn::Linear output_;
};

const MethodRegistration registration("heatmap", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::heatmap
