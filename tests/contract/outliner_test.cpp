#include <numbers>

#include "nodulekit/base/random.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/pipeline/crops.h"
#include "nodulekit/pipeline/outline_scores.h"
#include "nodulekit/pipeline/phantoms.h"
#include "nodulekit/pipeline/train.h"
#include "pipeline/models.h"
#include "support/devices.h"

namespace nodulekit::test {
namespace {

constexpr WorldPoint ball_centre{0.3, -0.2, 0.45};

/// A solid ball in noisy lung, by counting points within each voxel.
CtVolume ball_in_lung(double diameter_mm, const Vector& spacing_mm) {
    const auto count = [](double step_mm) { return static_cast<int>(50 / step_mm); };
    const Grid grid = Grid::centred({count(spacing_mm.x), count(spacing_mm.y), count(spacing_mm.z)}, {},
                                    {{{spacing_mm.x, 0, 0}, {0, spacing_mm.y, 0}, {0, 0, spacing_mm.z}}});
    Volume<float> share(grid, 0);
    grid.box_around(ball_centre, diameter_mm / 2 + 2).for_each([&](const Index& i) {
        Box{{-1, -1, -3}, {2, 2, 4}}.for_each([&](const Index& part) {
            const WorldPoint point = grid.to_world(centre_of(i) + Vector{part.x / 3.0, part.y / 3.0, part.z / 7.0});
            share[i] += length(point - ball_centre) < diameter_mm / 2 ? 1.0F / 63 : 0;
        });
    });
    blur_axis(share, 0, 0.6);
    blur_axis(share, 1, 0.6);
    Random random{1};
    CtVolume hu(grid);
    std::ranges::transform(share.voxels(), hu.voxels().begin(), [&](double inside) {
        return static_cast<std::int16_t>(-850 + 880 * inside + 20 * random.normal());
    });
    return hu;
}

class Outlining : public OnDevice {};

TEST_P(Outlining, PhantomSpheresGetTheirTrueVolume) {
    const std::unique_ptr<Outliner> outliner = ModelFolder({}, "outliner").load_outliner({GetParam()});
    for (const Vector& spacing_mm : {Vector{0.6, 0.6, 1}, Vector{0.75, 0.75, 1.25}, Vector{0.8, 0.8, 2.5}}) {
        for (const double diameter_mm : {6, 8, 10, 14, 20, 25, 30}) {
            SCOPED_TRACE(std::format("{} mm in slices of {} mm", diameter_mm, spacing_mm.z));
            const CtVolume hu = ball_in_lung(diameter_mm, spacing_mm);
            const Measurement measured =
                measure(hu, outliner->outline(hu, std::array{Finding{ball_centre + Vector{1, -1, 0.5}}}).at(0));
            // A ball under three slices tall is the bundled outliner's known weakness.
            EXPECT_NEAR(measured.volume_mm3 / (std::numbers::pi / 6 * std::pow(diameter_mm, 3)), 1,
                        diameter_mm < 3 * spacing_mm.z ? 0.15 : 0.1);
            EXPECT_NEAR(measured.long_axis_mm, diameter_mm, 1);
            EXPECT_EQ(measured.texture, Texture::solid);
        }
    }
}

TEST_P(Outlining, AFindingInEmptyAirOrPastTheEdgeStillGetsAnOutline) {
    const CtVolume hu(Grid::aligned({40, 40, 20}, {}, {1, 1, 2}), -900);
    const std::array findings{Finding{{20, 20, 20}, 1, 5}, Finding{{0, 0, -1}, 1, 500}, Finding{{900, 0, 0}}};
    for (const Outline& outline : ModelFolder({}, "outliner").load_outliner({GetParam()})->outline(hu, findings)) {
        EXPECT_GT(measure(hu, outline).volume_mm3, 0);
    }
}

TEST_P(Outlining, LearnsFromCrops) {
    const Scratch folder;
    save_case(phantom_case(small_phantom()), folder / "cases/host.safetensors");
    std::vector<NoduleCrop> crops;
    for (const int diameter_mm : {7, 12, 16}) {
        CtVolume hu = ball_in_lung(diameter_mm, {1, 1, 2});
        Mask outline(hu.grid());
        std::ranges::transform(hu.voxels(), outline.voxels().begin(), [](int value) { return value > -410; });
        crops.push_back({std::to_string(diameter_mm),
                         static_cast<std::uint32_t>(diameter_mm),
                         diameter_mm == 12 ? 8 : 0,
                         {ball_centre, static_cast<double>(diameter_mm)},
                         std::move(hu),
                         std::move(outline),
                         Texture::solid});
    }
    pack_crops(crops, folder / "crops");
    TrainOptions options{Config::from_file(source_folder() / "configs/outliner.toml"), folder / "cases",
                         folder / "model"};
    options.common.compute.device = GetParam();
    EXPECT_THAT(error_of([&] { train(options); }), HasSubstr("set transplant.donors"));
    options.config.set("transplant.donors=" + (folder / "crops").string());
    for (const char* setting : {"transplant.held_out_subsets=[8]", "outliner.width=8", "outliner.batch=4",
                                "train.max_steps=150", "train.learning_rate=0.02"}) {
        options.config.set(setting);
    }
    train(options);
    const std::vector<OutlineScore> scores = score_outlines({folder / "crops", 8, {}, options.out, options.common});
    ASSERT_THAT(scores, SizeIs(1));
    EXPECT_GT(scores[0].dice, 0.8);
    EXPECT_THAT(Model::open(options.out).info.donor_series, ElementsAre("16", "7"));
}

INSTANTIATE_TEST_SUITE_P(Devices, Outlining, all_devices(), device_name);

}  // namespace
}  // namespace nodulekit::test
