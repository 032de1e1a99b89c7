#include "nodulekit/tasks/synthesis.h"

#include "nn/device.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "texture/lbfgs.h"
#include "texture/losses.h"
#include "texture/vgg.h"

// Everything is in fp32: a line search cannot tell losses apart in bf16.
namespace nodulekit::texture {
namespace {

/// The terms differ in degree, so their balance depends on the scale of the maps, and that differs a hundredfold
/// between VGGs. Each layer is therefore scaled so that the exemplar's root mean square is this.
constexpr std::array<double, 5> map_scales{10, 100, 100, 100, 100};

// Our terms are means. The weights are for sums over the places of a 224 x 224 picture, and means over the channels.
constexpr double gram_factor = 0.5 / 4;
constexpr double correlation_factor = 57.0 * 57 / 4;
constexpr double diversity_factor = 56.0 * 56 / 2;
constexpr double smoothness_factor = 222.0 * 222;
constexpr std::array patch_factors{9.0 * 54 * 54, 9.0 * 26 * 26};

/// [H, W, 3] in 0 to 1.
at::Tensor tensor_of(const Raster& picture, const torch::Device& device) {
    return (at::tensor(picture.bytes).view({picture.height, picture.width, Raster::channels}) / 255).to(device);
}

Raster raster_of(const at::Tensor& values) {
    Raster picture(static_cast<int>(values.size(1)), static_cast<int>(values.size(0)));
    at::from_blob(picture.bytes.data(), {picture.height, picture.width, Raster::channels}, at::kByte)
        .copy_((values * 255).round().cpu());
    return picture;
}

/// [H, W, C] with its damage filled in by the colours around it, the nearest counting most.
at::Tensor filled_smoothly(const at::Tensor& picture, const at::Tensor& damaged) {
    at::Tensor level = (at::cat({picture, at::ones_like(damaged)}, 2) * (1 - damaged)).movedim(2, 0).unsqueeze(0);
    at::Tensor sums = level;
    while (std::max(level.size(2), level.size(3)) > 1) {
        level = at::avg_pool2d(level, 2, 2, 0, true) / 8;
        sums = sums + at::upsample_bilinear2d(level, {picture.size(0), picture.size(1)}, false);
    }
    const at::Tensor colours = (sums[0].slice(0, 0, -1) / sums[0][-1].clamp_min(1e-30)).movedim(0, 2);
    return at::where(damaged > 0, colours, picture);
}

/// The weighted sum of the terms.
class TextureLoss {
public:
    TextureLoss(const Vgg& vgg, const SynthesisJob& job, const at::Tensor& exemplar, const at::Tensor& damaged)
        : vgg_(&vgg), last_(job.weights.mrf > 0 ? relu4_1 : pool2), repairs_(job.repairs) {
        const TextureWeights& weights = job.weights;
        std::vector<at::Tensor> maps = vgg.features(exemplar, last_);
        std::vector<at::Tensor> sound;
        for (std::size_t layer = 0; layer < maps.size(); ++layer) {
            // A cell beside the damage sees it too.
            const at::Tensor touched =
                at::max_pool2d(at::max_pool2d(damaged.unsqueeze(0), layer_strides.at(layer)), 3, 1, 1)[0];
            const at::Tensor& cells = sound.emplace_back(counted_part(1 - touched, layer));
            maps[layer] = counted_part(maps[layer], layer);
            if (cells.sum().item<double>() == 0) {
                throw Error("the mask leaves too little of the exemplar to learn from");
            }
            const auto power = ((maps[layer].square().mean(2) * cells).sum() / cells.sum()).item<double>();
            maps[layer] = maps[layer] * gains_.emplace_back(map_scales.at(layer) / std::sqrt(power + 1e-12));
        }
        for (const Layer layer : {pool1, pool2}) {
            add("gram", weights.gram * gram_factor, layer, GramLoss(maps[layer], sound[layer]));
        }
        add("correlation", weights.correlation * correlation_factor, pool2, CorrelationLoss(maps[pool2], sound[pool2]));
        add("diversity", weights.diversity * diversity_factor, pool2,
            [own = maps[pool2], cells = sound[pool2]](const at::Tensor& x) { return diversity_loss(x, own, cells); });
        add("smoothness", weights.smoothness * smoothness_factor, relu1_1, smoothness);
        for (std::size_t layer = relu3_1; layer <= last_; ++layer) {
            add("mrf", weights.mrf * patch_factors.at(layer - relu3_1), layer, PatchLoss(maps[layer], sound[layer]));
        }
    }

    at::Tensor operator()(const at::Tensor& picture) {
        std::vector<at::Tensor> maps = vgg_->features(picture, last_);
        for (std::size_t layer = 0; layer < maps.size(); ++layer) {
            maps[layer] = counted_part(maps[layer], layer) * gains_[layer];
        }
        latest.clear();
        at::Tensor total = at::zeros({}, picture.options().dtype(at::kDouble));
        for (const Term& term : terms_) {
            const at::Tensor value = term.weight * term.of(maps[term.layer]);
            latest[term.name] += value.item<double>();
            total = total + value;
        }
        return total;
    }

    LossTerms latest;

private:
    struct Term {
        std::string name;
        double weight;
        std::size_t layer;
        std::function<at::Tensor(const at::Tensor&)> of;
    };

    /// The rim of a map shows the network's padding. Were it part of the statistics, a repair would have to show some
    /// too.
    [[nodiscard]] at::Tensor counted_part(const at::Tensor& cells, std::size_t layer) const {
        return repairs_ && (layer == pool1 || layer == pool2) ? cells.slice(0, 2, -2).slice(1, 2, -2) : cells;
    }

    void add(const std::string& name, double weight, std::size_t layer,
             std::function<at::Tensor(const at::Tensor&)> of) {
        if (weight != 0) {
            terms_.push_back({name, weight, layer, std::move(of)});
        }
    }

    const Vgg* vgg_;
    Layer last_;
    bool repairs_;
    std::vector<double> gains_;
    std::vector<Term> terms_;
};

Raster run(const SynthesisJob& job) {
    const nn::Device device({job.device, "fp32"});
    const StoredTensors weights = TensorFile::open(job.network).tensors;
    const Vgg vgg = with_context(job.network.string(), [&] { return Vgg(weights, device.where); });
    const at::Tensor damaged = (tensor_of(job.damage, device.where).amax(2, true) > 0).to(at::kFloat);
    const at::Tensor given = tensor_of(job.exemplar, device.where) * (1 - damaged);
    const at::Tensor exemplar = filled_smoothly(given, damaged);
    TextureLoss loss(vgg, job, exemplar, damaged.squeeze(2));

    // A grey exemplar gives a grey result.
    const std::int64_t channels = given.amax(2).equal(given.amin(2)) ? 1 : Raster::channels;
    torch::manual_seed(job.seed);
    const at::Tensor start = (job.repairs ? exemplar : exemplar.flatten(0, 1).mean(0)).slice(-1, 0, channels) +
                             job.noise * at::randn({job.height, job.width, channels}).to(device.where);
    // Each colour stays within the exemplar's range, and in a repair the sound pixels stay as they are.
    const at::Tensor own = exemplar.slice(2, 0, channels);
    const auto bound = [&](const at::Tensor& limit) {
        return job.repairs ? at::where(damaged > 0, limit, own) : limit;
    };
    BoundedLbfgs optimizer([&](const at::Tensor& x) { return loss(x.expand({-1, -1, Raster::channels})); }, start,
                           bound(own.amin({0, 1})), bound(own.amax({0, 1})));
    job.on_step(loss.latest);
    for (int step = 0; step < job.steps; ++step) {
        if (!optimizer.step()) {
            log::info("the loss falls no further after {} steps", step);
            break;
        }
        job.on_step(loss.latest);
    }
    return raster_of(optimizer.position());
}

[[maybe_unused]] const bool supplied = synthesise.supply(run);

}  // namespace
}  // namespace nodulekit::texture
