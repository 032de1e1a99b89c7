#include <numbers>

#include "classifier/networks.h"
#include "nn/blocks.h"
#include "nn/trainer.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"

// The networks are small, and run in fp32 on every device.
namespace nodulekit::classifier {
namespace {

constexpr double quarter_turn = std::numbers::pi / 2;

struct Settings {
    explicit Settings(Config& config)
        : network(config),
          trainer(config),
          batch(config.integer("input.batch", 16, {2, 4096})),
          turns(config.choice("augment.turns", {"quarters", "any", "none"})),
          shift_share(config.number("augment.shift_share", 0, {0, 0.5})),
          views(config.integer("predict.views", 1, {1, 8})) {}

    NetworkSettings network;
    nn::TrainerSettings trainer;
    int batch;
    std::string turns;
    double shift_share;
    int views;
};

/// A region, and how it is turned. Nothing scales it.
struct View {
    const Region* region = nullptr;
    double angle = 0;
    double mirror = 1;
    /// In the picture's widths.
    double shift_x = 0;
    double shift_y = 0;
};

/// Takes the nearest pixels, which is exact for quarter turns. Bytes become -1 to 1.
void put_view(const View& view, float* out) {
    const Raster& picture = view.region->picture;
    const double middle = (picture.width - 1) / 2.0;
    const double cosine = std::cos(view.angle);
    const double sine = std::sin(view.angle);
    // Places are in 65536ths of a pixel.
    const auto fixed = [](double pixels) { return static_cast<int>(std::lround(pixels * 65536)); };
    const auto pixel = [last = picture.width - 1](int place) { return std::clamp(place >> 16, 0, last); };
    const int step_x = fixed(view.mirror * cosine);
    const int step_y = fixed(view.mirror * sine);
    for (int row = 0; row < picture.height; ++row) {
        const double left = -middle * view.mirror;
        int x = fixed(middle + 0.5 + view.shift_x * picture.width + left * cosine - (row - middle) * sine);
        int y = fixed(middle + 0.5 + view.shift_y * picture.width + left * sine + (row - middle) * cosine);
        for (int column = 0; column < picture.width; ++column, x += step_x, y += step_y) {
            const std::uint8_t* in = &picture.bytes[picture.offset(pixel(x), pixel(y))];
            for (int channel = 0; channel < Raster::channels; ++channel) {
                *out++ = static_cast<float>(in[channel]) * (2.0F / 255) - 1;
            }
        }
    }
}

nn::NamedTensors batch_of(const std::vector<View>& views) {
    const std::int64_t side = views.front().region->picture.width;
    const at::Tensor pictures = at::empty({std::ssize(views), 1, side, side, Raster::channels});
    parallel_for(views.size(),
                 [&](std::size_t i) { put_view(views[i], pictures[static_cast<std::int64_t>(i)].data_ptr<float>()); });
    std::vector<float> diameters_mm;
    std::vector<std::int64_t> labels;
    for (const View& view : views) {
        diameters_mm.push_back(static_cast<float>(view.region->diameter_mm));
        labels.push_back(view.region->malignant ? 1 : 0);
    }
    return {{"pictures", pictures.movedim(-1, 1)},
            {"diameters_mm", at::tensor(diameters_mm)},
            {"labels", at::tensor(labels)}};
}

class RegionTrainer : public nn::Trainer {
public:
    RegionTrainer(const Settings& settings, RegionList regions, TrainingJob job)
        : Trainer([&] { return std::make_shared<Network>(settings.network); }, settings.trainer, std::move(job)),
          own_(settings),
          regions_(std::move(regions)) {}

protected:
    [[nodiscard]] nn::NamedTensors make_batch(const nn::BatchKey& key) const override {
        std::vector<View> views(static_cast<std::size_t>(own_.batch));
        std::uint64_t sample = 0;
        for (View& view : views) {
            Random random = key.for_sample(sample++);
            view = {random.pick(regions_), 0, 1, own_.shift_share * random.uniform(-1, 1),
                    own_.shift_share * random.uniform(-1, 1)};
            if (own_.turns == "any") {
                view.angle = random.angle();
                view.mirror = random.sign();
            } else if (own_.turns == "quarters") {
                view.angle = quarter_turn * static_cast<double>(random.below(4));
            }
        }
        return batch_of(views);
    }

    bool review() override {
        if (!finished() && !settings_.schedule.validation_due(state_.last_validation, state_.now)) {
            return false;
        }
        state_.last_validation = state_.now;
        log::debug("step {}: loss {:.3f}", state_.now.step, state_.metrics.back().mean_loss());
        job_.publish({nn::to_stored(optimizer_.average()), state_.now.step});
        return true;
    }

private:
    Settings own_;
    RegionList regions_;
};

Classifier load(const Settings& settings, const StoredTensors& weights, const nn::Device& device) {
    const auto network = std::make_shared<Network>(settings.network);
    nn::load_frozen(*network, weights, device);
    return [network, device, count = settings.views](const RegionList& regions) {
        constexpr std::size_t views_at_once = 16;
        const torch::NoGradGuard no_grad;
        std::vector<double> probabilities;
        std::vector<View> views;
        for (const Region* const& region : regions) {
            for (int view = 0; view < count; ++view) {
                views.push_back({region, quarter_turn * view, view < 4 ? 1.0 : -1.0});
            }
            if (views.size() >= views_at_once || &region == &regions.back()) {
                const nn::NamedTensors batch = batch_of(std::exchange(views, {}));
                const at::Tensor logits =
                    network->forward(batch.at("pictures").to(device.where), batch.at("diameters_mm").to(device.where));
                const at::Tensor margins = logits.diff().view({-1, count}).mean(1).cpu();
                std::ranges::transform(nn::records_in<float>(margins), std::back_inserter(probabilities),
                                       to_probability);
            }
        }
        return probabilities;
    };
}

const MethodRegistration registration("classifier", [](Config& /*config*/) -> std::unique_ptr<Method> {
    throw UsageError("this is a classifier, which `nodulekit classify` trains and runs");
});

[[maybe_unused]] const bool supplied = make_classifier_method.supply([](Config& config) {
    const Settings settings(config);
    return ClassifierMethod{[settings](const RegionList& regions, TrainingJob job) {
                                job.compute.precision = "fp32";
                                RegionTrainer(settings, regions, std::move(job)).run();
                            },
                            [settings](const StoredTensors& weights, const Compute& compute) {
                                return load(settings, weights, nn::Device(compute));
                            }};
});

}  // namespace
}  // namespace nodulekit::classifier
