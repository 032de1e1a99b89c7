#include "methods/moments/detector.h"
#include "methods/moments/drawings.h"
#include "methods/moments/examples.h"
#include "nn/bridge.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/team.h"
#include "nodulekit/detect/method.h"
#include "nodulekit/training/checkpoint.h"
#include "nodulekit/training/search.h"

namespace nodulekit::moments {
namespace {

nn::NamedTensors tensors_of(const PixelClassifier& classifier) {
    return {{"mean", to_tensor(classifier.mean)},
            {"axes", to_tensor(classifier.axes)},
            {"centres", to_tensor(classifier.centres)},
            {"clusters", to_tensor(classifier.clusters)}};
}

PixelClassifier classifier_from(const StoredTensors& weights, Eigen::Index features, Eigen::Index clusters) {
    // How many components there are may have been left to the data.
    const auto axes = weights.find("axes");
    const Eigen::Index components = axes == weights.end() || axes->second.shape.empty()
                                        ? 1
                                        : std::clamp<Eigen::Index>(axes->second.shape[0], 1, features);
    const nn::NamedTensors tensors{{"mean", at::empty({1, features})},
                                   {"axes", at::empty({components, features})},
                                   {"centres", at::empty({clusters, components})},
                                   {"clusters", at::empty({clusters, 2})}};
    nn::copy_from_stored(weights, tensors);
    const auto matrix = [&](const char* name) -> Points {
        const at::Tensor values = tensors.at(name).to(at::kDouble);
        return Points::Map(values.data_ptr<double>(), values.size(0), values.size(1));
    };
    PixelClassifier classifier{matrix("mean"), matrix("axes"), matrix("centres"), matrix("clusters")};
    if (!(classifier.clusters.col(0).array() == 1).any() || !(classifier.clusters.col(0).array() == 0).any()) {
        throw Error("tensor clusters lacks one of the two classes");
    }
    return classifier;
}

class Moments : public Method {
public:
    explicit Moments(Config& config)
        : bank_(config),
          classifier_(config),
          scan_(config),
          sampler_(config),
          pixels_per_class_(config.integer("clusters.pixels_per_class", 30000, {100, 1e6})) {
        // The fit takes seconds, so it meets any bound on time. A step of it is a round of k-means.
        config.number("train.max_minutes", 0, {0, 1e7});
        if (const int rounds = config.integer("train.max_steps", 0, {0, 2e9}); rounds > 0) {
            classifier_.k_means.max_rounds = rounds;
        }
    }

    [[nodiscard]] bool transplants() const override { return sampler_.transplant_share > 0; }

    void train(TrainingJob job) override {
        if (!job.initial_weights.empty()) {
            throw UsageError("train.start_from: moments is always fitted anew");
        }
        if (team().size > 1) {
            throw UsageError("--distributed: moments fits in seconds, in one process");
        }
        // There is nothing to go on from, but this keeps --resume from replacing another run's model.
        const fs::path record = job.folder / "checkpoints/last.safetensors";
        if (job.resume && fs::exists(record)) {
            require_same_run(Checkpoint::open(record, job.training.size()).run.identity, job.identity);
        }
        const Sampler sampler(job.training, std::move(job.donors), sampler_);
        const auto draw = [&](bool balanced) {
            return draw_examples(sampler, {pixels_per_class_, bank_.side(), scan_.spacing_mm, balanced}, job.seed);
        };
        const Examples examples = draw(true);
        const PixelClassifier classifier =
            PixelClassifier::fit(bank_.kernels(), classifier_.labelled ? examples.patches : draw(false).patches,
                                 examples, classifier_, job.seed);
        const StoredTensors weights = nn::to_stored(tensors_of(classifier));
        const Validation result = validate(*load(weights, job.compute), job.validation);
        if (result.cpm) {
            log::info("validation CPM {:.3f}", *result.cpm);
        }
        draw_model(bank_, classifier, sampler, scan_.spacing_mm, job.folder);
        Checkpoint fitted{{}, {}, weights};
        fitted.run.identity = job.identity;
        fitted.save(record);
        job.publish({weights, 0, result.cpm, result.threshold});
    }

    [[nodiscard]] std::unique_ptr<Detector> load(const StoredTensors& weights, const Compute& compute) override {
        const Points kernels = bank_.kernels();
        const PixelClassifier classifier = classifier_from(weights, kernels.rows(), classifier_.k_means.clusters);
        return std::make_unique<WindowDetector>(classifier.fold(kernels), scan_, nn::Device(compute));
    }

private:
    Bank bank_;
    ClassifierSettings classifier_;
    ScanSettings scan_;
    SamplerSettings sampler_;
    int pixels_per_class_;
};

const MethodRegistration registration("moments", [](Config& config) { return std::make_unique<Moments>(config); });

}  // namespace
}  // namespace nodulekit::moments
