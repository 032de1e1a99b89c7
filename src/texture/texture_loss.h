#pragma once

#include "nodulekit/base/error.h"
#include "nodulekit/tasks/synthesis.h"
#include "texture/losses.h"
#include "texture/vgg.h"

namespace nodulekit::texture {

/// The terms differ in degree, so their balance depends on the scale of the maps, and that differs a hundredfold
/// between VGGs. Each layer is therefore scaled so that the exemplar's root mean square is this.
constexpr std::array<double, 5> map_scales{10, 100, 100, 100, 100};

// Our terms are means. The weights are for sums over the places of a 224 x 224 picture, and means over the channels.
constexpr double gram_factor = 0.5 / 4;
constexpr double correlation_factor = 57.0 * 57 / 4;
constexpr double diversity_factor = 56.0 * 56 / 2;
constexpr double smoothness_factor = 222.0 * 222;
constexpr std::array patch_factors{9.0 * 54 * 54, 9.0 * 26 * 26};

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

}  // namespace nodulekit::texture
