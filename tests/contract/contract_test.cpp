// What every method must do on every device. A method joins by having a contract.toml in its folder.

#include "nodulekit/data/case_file.h"
#include "nodulekit/detect/model.h"
#include "nodulekit/eval/froc.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/pipeline/phantoms.h"
#include "nodulekit/pipeline/train.h"
#include "support/devices.h"

namespace nodulekit::test {
namespace {

/// The detector that the docs tell people to copy.
constexpr const char* example = "heatmap";

std::vector<std::string> method_names() {
    std::vector<std::string> names{example};
    for (const fs::directory_entry& folder : fs::directory_iterator(source_folder() / "src/methods")) {
        names.push_back(folder.path().filename());
    }
    return names;
}

class Contract : public testing::TestWithParam<std::tuple<std::string, std::string>> {
protected:
    void SetUp() override { skip_without(std::get<1>(GetParam())); }

    static bool is_network() { return std::get<0>(GetParam()) != "moments"; }

    static TrainOptions training(const Scratch& folder, std::uint64_t phantoms) {
        const auto& [method, device] = GetParam();
        for (std::uint64_t i = 0; i < phantoms; ++i) {
            save_case(phantom_case(small_phantom(i, 8)), folder / std::format("cases/{}.safetensors", i));
        }
        TrainOptions options{Config::from_file(source_folder() / (method == example ? "examples" : "src/methods") /
                                               method / "contract.toml"),
                             folder / "cases", folder / "model"};
        options.common.compute.device = device;
        return options;
    }
};

TEST_P(Contract, LearnsSavesReloadsAndFindsNodulesOnAnAwkwardGrid) {
    const Scratch folder;
    const TrainOptions options = training(folder, 4);
    train(options);

    Phantom unseen = small_phantom(100, 8);
    const CtVolume aligned = align_to_patient(std::move(unseen.scan.hu));
    unseen.scan.hu =
        stored_as(resample(aligned, aligned.grid().aligned_cover({0.7, 0.9, 2.0}), air_hu), {1, 0, 2}, {1, 0, 1});
    const Case scan = phantom_case(std::move(unseen));
    Model model = Model::open(options.out);
    const std::unique_ptr<Detector> detector =
        make_method(model.info.config)->load(model.weights, options.common.compute);
    const std::vector<Finding> findings = detector->detect(scan);
    const auto masks = detector->segment(scan, findings);
    EXPECT_EQ(masks ? masks->size() : 0,
              std::set<std::string>({"dbpndnet", "unet3d"}).contains(std::get<0>(GetParam())) ? findings.size() : 0);

    EXPECT_LE(findings.size(), max_marks_per_scan);
    EXPECT_TRUE(std::ranges::is_sorted(findings, std::greater{}, &Finding::probability));
    EXPECT_TRUE(std::ranges::all_of(findings, [&](const Finding& f) { return scan.in_search_region(f.centre); }));
    const Matching matching =
        match_findings({{scan.id, findings}}, {{scan.id, scan.labels.value_or(Labels{})}}, std::array{scan.id});
    const double sensitivity = sensitivities_at(matching, std::array{4.0})[0];
    std::cout << std::format("sensitivity {} at 4 false positives\n", sensitivity);
    EXPECT_GE(sensitivity, 0.6);

    if (options.common.compute.device != "cpu") {
        const auto in_fp32 = [&](const std::string& device) {
            return make_method(model.info.config)->load(model.weights, {device, "fp32"})->detect(scan).at(0);
        };
        const Finding own = in_fp32(options.common.compute.device);
        const Finding exact = in_fp32("cpu");
        EXPECT_NEAR(own.probability, exact.probability, 1e-4);
        EXPECT_LT(length(own.centre - exact.centre), 0.01);
    }
}

TEST_P(Contract, PrefetchingChangesNoWeight) {
    if (std::get<1>(GetParam()) != "cpu") {
        GTEST_SKIP() << "cuDNN does not repeat bit for bit";
    }
    if (!is_network()) {
        GTEST_SKIP() << "it has no batches";
    }
    const Scratch folder;
    TrainOptions options = training(folder, 1);
    for (const char* setting : {"train.max_steps=12", "train.min_steps_between_searches=5"}) {
        options.config.set(setting);
    }
    for (const std::string depth : {"0", "3"}) {
        options.config.set("train.prefetch=" + depth);
        options.out = folder / depth;
        train(options);
    }
    EXPECT_TRUE(contents(folder / "0" / model_weights_file) == contents(folder / "3" / model_weights_file));
}

INSTANTIATE_TEST_SUITE_P(Methods, Contract, testing::Combine(testing::ValuesIn(method_names()), all_devices()),
                         [](const auto& test) { return std::get<0>(test.param) + "_" + std::get<1>(test.param); });

}  // namespace
}  // namespace nodulekit::test
