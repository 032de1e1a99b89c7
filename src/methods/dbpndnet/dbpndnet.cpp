#include "methods/dbpndnet/segmenter.h"
#include "nn/losses.h"
#include "nodulekit/base/error.h"
#include "proposals/network.h"

namespace nodulekit::dbpndnet {
namespace {

using proposals::Site;

constexpr std::array task_names{"proposal_score", "proposal_offsets", "head_score", "head_offsets", "mask"};

void read_links(Config& config, const std::string& key, const std::vector<int>& fallback,
                const std::map<int, Site>& sites, std::set<Site>& links) {
    for (const int stride : config.integers(key, fallback, {1, 1024})) {
        if (!sites.contains(stride)) {
            throw UsageError("'{}' lists {}, but its strides are the powers of two from {} to {}", key, stride,
                             sites.begin()->first, sites.rbegin()->first);
        }
        links.insert(sites.at(stride));
    }
}

/// The base beside a segmentation branch, whose maps weight the base's at each link.
class Network : public proposals::Network {
public:
    struct Settings {
        explicit Settings(Config& config)
            : base(config), segmenter(config), learned_weights(config.flag("loss.learned_weights", false)) {
            read_links(config, "fusion.encoder", {},
                       {{2, Site::encoder2}, {4, Site::encoder4}, {8, Site::encoder8}, {16, Site::encoder16}}, links);
            read_links(config, "fusion.decoder", {4}, {{4, Site::decoder4}, {8, Site::decoder8}}, links);
        }

        proposals::Network::Settings base;
        SegmenterSettings segmenter;
        bool learned_weights;
        std::set<Site> links;
    };

    explicit Network(const Settings& settings)
        : proposals::Network(settings.base, 0.6),
          segmenter_(register_module("segmenter", Segmenter(settings.segmenter))) {
        for (const Site site : settings.links) {
            fusions_.emplace(site, register_module(std::format("fusion{}", static_cast<int>(site)),
                                                   Fusion(settings.segmenter.channels_at(site))));
        }
        if (settings.learned_weights) {
            log_variances_ = register_parameter("log_variances", torch::zeros({task_names.size()}));
        }
    }

    std::optional<std::vector<Mask>> segment(const Case& scan, std::span<const Finding> findings,
                                             const nn::Device& device) override {
        return nn::segment_findings(scan, findings, input(), crop_side(), device,
                                    [&](const at::Tensor& volumes) { return segmenter_(volumes, true).logits; });
    }

protected:
    proposals::Features extract(const at::Tensor& volumes) override {
        const Segmentation seen = segmenter_(volumes, is_training());
        proposals::Features features = run_backbone(volumes, [&](Site site, const at::Tensor& maps) {
            return fusions_.contains(site) ? fusions_.at(site)(maps, seen.maps.at(site)) : maps;
        });
        features.mask_logits = seen.logits;
        return features;
    }

    void add_targets(const nn::Crops& crops, nn::NamedTensors& batch) const override { batch["masks"] = crops.masks(); }

    void complete_losses(const proposals::Features& features, const nn::NamedTensors& batch,
                         nn::NamedTensors& losses) override {
        if (features.mask_logits.defined()) {
            losses["mask"] = nn::mask_cross_entropy(features.mask_logits, batch.at("masks"));
        }
        std::int64_t task = 0;
        for (const char* name : task_names) {
            if (log_variances_.defined() && losses.contains(name)) {
                losses[name] = nn::weigh_by_uncertainty(losses[name], log_variances_[task]);
            }
            ++task;
        }
    }

private:
    Segmenter segmenter_;
    std::map<Site, Fusion> fusions_;
    at::Tensor log_variances_;
};

const MethodRegistration registration("dbpndnet", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::dbpndnet
