#include "nodulekit/detect/outliner.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/training/search.h"
#include "outliner/blob.h"
#include "outliner/donors.h"
#include "outliner/network.h"

namespace nodulekit::outliner {
namespace {

constexpr double unknown_diameter_mm = 12;
/// A nodule is at most 30 mm across; this leaves room for a mass, and bounds the work for a false positive.
constexpr double largest_diameter_mm = 80;
constexpr int most_looks = 4;

class NetworkOutliner : public Outliner {
public:
    NetworkOutliner(std::shared_ptr<Network> network, const nn::Device& device)
        : network_(std::move(network)), device_(device) {}

    [[nodiscard]] std::vector<Outline> outline(const CtVolume& hu, std::span<const Finding> findings) const override {
        std::vector<Outline> outlines;
        outlines.reserve(findings.size());
        for (const Finding& finding : findings) {
            outlines.push_back(outline_one(hu, finding));
        }
        return outlines;
    }

private:
    /// Each look is centred and scaled by the one before, until they agree.
    [[nodiscard]] Outline outline_one(const CtVolume& hu, const Finding& finding) const {
        Nodule guess{finding.centre, finding.diameter_mm > 0 ? finding.diameter_mm : unknown_diameter_mm};
        for (int looks = 1;; ++looks) {
            const double spacing_mm = spacing_for(std::min(guess.diameter_mm, largest_diameter_mm));
            const auto [blob, texture] = look(hu, guess.centre, spacing_mm);
            const bool agrees = std::abs(std::log(spacing_for(blob.extent().diameter_mm) / spacing_mm)) < 0.25 &&
                                length(blob.extent().centre - guess.centre) < 2.5 * spacing_mm;
            if (agrees || looks == most_looks) {
                return {blob.on_voxels_of(hu.grid()), texture};
            }
            guess = blob.extent();
        }
    }

    /// The mean of the crop's answer and its mirror image's.
    [[nodiscard]] std::pair<Blob, Texture> look(const CtVolume& hu, const WorldPoint& centre, double spacing_mm) const {
        const c10::InferenceMode inference;
        const auto grid_with = [&](double step) {
            return Grid::centred(crop_size, centre, {{{step, 0, 0}, {0, step, 0}, {0, 0, step}}});
        };
        const std::array grids{grid_with(spacing_mm), grid_with(-spacing_mm)};
        const at::Tensor input = nn::empty_volumes(grids.size(), crop_size, folded_block, device_.precision);
        parallel_for(grids.size(), [&](std::size_t view) {
            nn::put_volume(resample(hu, grids.at(view), float{air_hu}), window, input, static_cast<std::int64_t>(view));
        });
        const Logits logits = network_->forward(input.to(device_.where));
        const at::Tensor views = logits.inside.sigmoid();
        const at::Tensor inside = ((views[0] + views[1].flip({0, 1, 2})) / 2).unsqueeze(0).cpu().contiguous();
        return {Blob(nn::view_records<float>(inside, 0, grids[0])),
                static_cast<Texture>(logits.texture.mean(0).argmax().item<int>())};
    }

    std::shared_ptr<Network> network_;
    nn::Device device_;
};

class OutlinerMethod : public OutliningMethod {
public:
    explicit OutlinerMethod(Config& config)
        : settings_(config),
          factory_([settings = settings_] { return std::make_shared<Network>(settings); }),
          trainer_(nn::make_network_method(config, factory_)) {
        if (config.text("transplant.donors", "").empty() || SamplerSettings(config).transplant_share < 1 ||
            MiningSettings(config).rounds > 0) {
            throw UsageError(
                "an outliner learns from the outlines of crops alone: set transplant.donors to their folder, and keep "
                "transplant.share = 1 and mining.rounds = 0");
        }
    }

    [[nodiscard]] bool transplants() const override { return true; }

    void train(TrainingJob job) override {
        if (job.donors.empty()) {
            throw Error("transplant.donors holds no crop of a patient who is not held out");
        }
        Random random{job.seed};
        std::ranges::for_each(job.donors, [&](Donor& donor) { add_end_traces(donor, random); });
        const auto balls = std::lround(settings_.balls_per_donor * static_cast<double>(job.donors.size()));
        std::generate_n(std::back_inserter(job.donors), balls, [&] { return make_ball(random); });

        trainer_->train(std::move(job));
    }

    [[nodiscard]] std::unique_ptr<Detector> load(const StoredTensors& /*weights*/,
                                                 const Compute& /*compute*/) override {
        throw Error("outlines nodules and does not find them; pass it as --outliner");
    }

    [[nodiscard]] std::unique_ptr<Outliner> load_outliner(const StoredTensors& weights,
                                                          const Compute& compute) override {
        const nn::Device device(compute);
        auto network = std::make_shared<Network>(settings_);
        nn::load_frozen(*network, weights, device);
        return std::make_unique<NetworkOutliner>(std::move(network), device);
    }

private:
    Settings settings_;
    nn::NetworkFactory factory_;
    std::unique_ptr<Method> trainer_;
};

const MethodRegistration registration("outliner",
                                      [](Config& config) { return std::make_unique<OutlinerMethod>(config); });

}  // namespace
}  // namespace nodulekit::outliner
