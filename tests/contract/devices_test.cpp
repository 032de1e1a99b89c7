// The networks that are no detectors, and the bundled one, give on every device what they give on the CPU.

#include "support/devices.h"

#include "nn/teamwork.h"
#include "nodulekit/pipeline/phantoms.h"
#include "nodulekit/tasks/classifier.h"
#include "nodulekit/tasks/synthesis.h"
#include "support/random_vgg.h"

namespace nodulekit::test {
namespace {

class Devices : public OnDevice {};

Raster noise_between(int low, int high, int side, Random& random) {
    Raster picture(side, side);
    std::ranges::generate(picture.bytes, [&] { return static_cast<std::uint8_t>(random.uniform(low, high)); });
    return picture;
}

TEST_P(Devices, TheBundledDetectorMarksAPhantomAsTheCpuDoes) {
    const Case scan = phantom_case(small_phantom(3));
    const auto found = [&](const Compute& compute) {
        return ModelFolder({}, "scout").load_detector({}, compute)->detect(scan);
    };
    const std::vector<Finding> exact = found({"cpu", "fp32"});
    for (const auto& [precision, tolerance] : {std::pair{"fp32", 1e-4}, {"auto", 0.03}}) {
        const std::vector<Finding> own = found({GetParam(), precision});
        for (const Nodule& nodule : scan.labels.value_or(Labels{}).nodules) {
            EXPECT_GT(best_hit(own, nodule), 0);
            EXPECT_NEAR(best_hit(own, nodule), best_hit(exact, nodule), tolerance) << precision;
        }
    }
}

TEST_P(Devices, ClassifiersLearnBrightFromDarkAndPredictAsTheCpuDoes) {
    constexpr int side = 75;
    Random random{0};
    std::vector<Region> regions;
    for (const bool bright : {true, false, true, false, true, false}) {
        regions.push_back(
            {bright ? noise_between(100, 255, side, random) : noise_between(0, 155, side, random), 0, bright});
    }
    RegionList list;
    std::ranges::transform(regions, std::back_inserter(list), [](const Region& region) { return &region; });
    for (const std::string name : {"bn-prelu", "lenet5", "alexnet"}) {
        Config config = Config::from_file(source_folder() / "configs/classify" / (name + ".toml"));
        config.set(std::vector<std::string>{std::format("input.size={}", side), "input.batch=8", "train.validations=1",
                                            name == "alexnet" ? "train.max_steps=2" : "train.max_steps=60"});
        const ClassifierMethod method = make_classifier_method(config);
        const Scratch folder;
        StoredTensors weights;
        TrainingJob job;
        job.folder = folder / name;
        job.compute.device = GetParam();
        job.publish = [&](const TrainedWeights& trained) { weights = trained.tensors; };
        method.train(list, std::move(job));
        const std::vector<double> malignant = method.load(weights, {GetParam()})(list);
        EXPECT_THAT(malignant, Pointwise(DoubleNear(1e-4), method.load(weights, {"cpu"})(list))) << name;
        if (name != "alexnet") {
            EXPECT_GT(malignant[0], malignant[1] + 0.5) << name;
        }
    }
}

TEST_P(Devices, ATexturesLossStartsAsOnTheCpuAndFalls) {
    constexpr int side = 48;
    const Scratch folder;
    save_random_vgg(folder / "vgg.safetensors");
    Random random{0};
    Config config;
    std::vector<LossTerms> steps;
    SynthesisJob job{.exemplar = noise_between(0, 255, side, random),
                     .damage = Raster(side, side),
                     .width = side,
                     .height = side,
                     .weights = TextureWeights(config),
                     .steps = 10,
                     .noise = 0.1,
                     .network = folder / "vgg.safetensors",
                     .device = {},
                     .on_step = [&](const LossTerms& terms) { steps.push_back(terms); }};
    job.damage.bytes[job.damage.offset(4, 4)] = 255;
    for (const bool repairs : {true, false}) {
        job.repairs = repairs;
        job.device = "cpu";
        steps.clear();
        synthesise(job);
        const LossTerms exact = steps.front();
        job.device = GetParam();
        steps.clear();
        synthesise(job);
        for (const auto& [term, value] : exact) {
            EXPECT_NEAR(steps.front().at(term), value, 1e-3 * std::abs(value) + 1e-3) << term;
        }
    }
    EXPECT_LT(steps.back().at("gram"), steps.front().at("gram") / 2);
}

TEST_P(Devices, NcclSumsOverATeamOfOne) {
    if (GetParam() == "cpu") {
        GTEST_SKIP() << "it takes a GPU";
    }
    const at::Tensor values = at::arange(1000, at::kFloat);
    const at::Tensor sums = values.to(at::kCUDA);
    nn::nccl_sum_on(sums.device())(sums);
    EXPECT_TRUE(sums.cpu().equal(values));
}

INSTANTIATE_TEST_SUITE_P(Each, Devices, all_devices(), device_name);

}  // namespace
}  // namespace nodulekit::test
