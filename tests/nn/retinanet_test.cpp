#include "nodulekit/geometry/resample.h"
#include "retinanet/detector.h"
#include "retinanet/pytorch_file.h"
#include "support/devices.h"
#include "support/tensors.h"

namespace nodulekit::test {
namespace {

/// This and `formula_weights` repeat scripts/check_retinanet.py, which prints what MONAI 1.6.2 makes of them.
at::Tensor scattered(int number, at::IntArrayRef shape) {
    const at::Tensor places = at::arange(c10::multiply_integers(shape), at::kDouble);
    return ((places * places * 0.6180339887 + number * 0.37).frac() * 2 - 1).view(shape);
}

nn::NamedTensors formula_weights() {
    nn::NamedTensors weights;
    for (const auto& [name, shape] : retinanet::Network().monai_shapes()) {
        at::Tensor values = scattered(static_cast<int>(weights.size()), shape);
        if (shape.size() > 1) {
            values *= std::sqrt(6 / static_cast<double>(values[0].numel())) * (name.ends_with("reg.weight") ? 0.2 : 1);
        } else if (name.ends_with("weight") || name.ends_with("running_var")) {
            values = 1 + 0.3 * values;
        } else {
            values = 0.1 * values - (name.ends_with("cls_logits.bias") ? 4 : 0);
        }
        weights[name] = values.to(at::kFloat);
    }
    return weights;
}

/// Each row is a box's low and high corners in voxels, and its score.
void expect_boxes(const retinanet::RetinaDetector& detector, const Index& size, std::size_t count,
                  const std::vector<std::array<double, 7>>& best) {
    Case scan;
    scan.hu = CtVolume(Grid::aligned(size, {5, -70, 12}, {0.8, 0.8, 2}));
    std::ranges::transform(values_of(scattered(0, {size.z, size.y, size.x}) * 700 - 400), scan.hu.voxels().begin(),
                           [](double hu) { return static_cast<std::int16_t>(std::lround(hu)); });
    const std::vector<ScoredCuboid> boxes = detector.find_boxes(scan);
    ASSERT_EQ(boxes.size(), count);
    for (std::size_t i = 0; i < best.size(); ++i) {
        const VoxelPoint low = boxes[i].centre + boxes[i].size * -0.5;
        const VoxelPoint high = low + boxes[i].size;
        EXPECT_THAT((std::array{low.x, low.y, low.z, high.x, high.y, high.z, best[i][6]}),
                    Pointwise(DoubleNear(0.02), best[i]));
        EXPECT_NEAR(boxes[i].score, best[i][6], 5e-4);
    }
}

class RetinanetBoxes : public OnDevice {};

INSTANTIATE_TEST_SUITE_P(Devices, RetinanetBoxes, all_devices(), device_name);

TEST_P(RetinanetBoxes, AreMonaisWholeAndInWindows) {
    Config config;
    config.set("search.region=whole");
    config.set("search.window=[64, 64, 64]");
    const retinanet::RetinaDetector detector(retinanet::Settings(config), formula_weights(), {GetParam(), "fp32"});
    expect_boxes(detector, {33, 30, 13}, 110,
                 {{7.352, 0.000, 0.000, 37.000, 23.105, 14.152, 0.1217},
                  {1.720, 12.097, 16.611, 13.387, 32.640, 20.000, 0.1071},
                  {11.330, 20.258, 17.857, 24.233, 34.000, 20.000, 0.0993},
                  {0.000, 23.835, 17.107, 8.146, 34.000, 20.000, 0.0802},
                  {19.754, 21.730, 17.769, 33.049, 34.000, 20.000, 0.0800}});
    expect_boxes(detector, {86, 56, 40}, 300,
                 {{59.831, 37.186, 57.617, 71.634, 57.440, 63.000, 0.1151},
                  {11.819, 36.990, 57.987, 23.662, 57.267, 63.000, 0.1053},
                  {67.949, 22.232, 56.119, 79.880, 42.443, 63.000, 0.1042},
                  {19.880, 38.566, 57.412, 32.082, 58.289, 63.000, 0.1008},
                  {13.147, 15.834, 56.322, 24.622, 34.086, 63.000, 0.0953}});
}

TEST(Retinanet, SearchesTheLungsBoxAsItWouldThatPartByItself) {
    const auto scan_of = [](const Box& part) {
        // Voxels of the network's size, whose lungs are 32 x 48 x 16 of them and start on a cell of its coarsest level.
        CtVolume hu(Grid::aligned({64, 64, 32}, {5, -70, 12}, {0.703125, 0.703125, 1.25}));
        std::ranges::transform(values_of(scattered(0, {32, 64, 64}) * 700 - 400), hu.voxels().begin(),
                               [](double value) { return static_cast<std::int16_t>(value); });
        Mask lungs(hu.grid(), outside_lungs);
        Box{{16, 0, 8}, {48, 48, 24}}.for_each([&](const Index& i) { lungs[i] = left_lung; });
        return Case{"a", 0, crop(hu, part), crop(lungs, part)};
    };
    Config config;
    const retinanet::RetinaDetector detector(retinanet::Settings(config), formula_weights(), {"cpu", "fp32"});
    const std::vector<Finding> within = detector.detect(scan_of({{}, {64, 64, 32}}));
    const std::vector<Finding> alone = detector.detect(scan_of({{16, 0, 8}, {48, 48, 24}}));
    ASSERT_FALSE(within.empty() || alone.empty());
    EXPECT_NEAR(within[0].probability, alone[0].probability, 1e-5);
    // The smaller scan clips the box.
    EXPECT_LT(length(within[0].centre - alone[0].centre), within[0].diameter_mm / 2);
}

TEST(Retinanet, PutsAnchorsOnCornersForWeightsFromBeforeMonaiCentredThem) {
    retinanet::Cell quiet{};
    quiet.logits.fill(-9);
    std::vector cells(64, quiet);
    cells[21].logits[0] = 0;  // Cell (1, 1, 1).
    const std::array levels{std::span<const retinanet::Cell>(cells)};
    const Box part{{16, 16, 8}, {32, 32, 16}};
    EXPECT_EQ(retinanet::select_boxes(levels, part, {64, 64, 64}, false).at(0).centre, (VoxelPoint{20, 20, 10}));
    EXPECT_EQ(retinanet::select_boxes(levels, part, {64, 64, 64}, true).at(0).centre, (VoxelPoint{22, 22, 11}));
}

// The file is torch.save(Sequential(Linear(3, 2), BatchNorm1d(2)).state_dict()), with weights that count from 0.
TEST(StateDict, IsReadAsPyTorchSavedItAndDamageIsRefused) {
    const std::string file = contents(source_folder() / "tests/support/state_dict.pt");
    const nn::NamedTensors tensors = retinanet::read_state_dict(file);
    EXPECT_THAT(tensors, SizeIs(6));
    EXPECT_TRUE(tensors.at("0.weight").equal(at::arange(6, at::kFloat).view({2, 3})));
    EXPECT_THAT(error_of([] { retinanet::read_state_dict("text"); }), HasSubstr("torch.save"));
    EXPECT_THAT(error_of([&] { retinanet::Network().take_weights(tensors, nn::Device({"cpu"})); }),
                HasSubstr("not the weights of MONAI's"));
    EXPECT_ANY_THROW(retinanet::read_state_dict(file.substr(0, file.size() / 2)));
}

}  // namespace
}  // namespace nodulekit::test
