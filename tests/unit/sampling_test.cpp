#include "nodulekit/geometry/resample.h"
#include "nodulekit/pipeline/phantoms.h"
#include "nodulekit/sampling/sampler.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

/// A ball of soft tissue, 10 mm across, in lung; with a wall at its +x side if asked.
Donor ball_donor(bool on_wall) {
    const Grid grid = Grid::centred({45, 45, 13}, {}, {{{0.7, 0, 0}, {0, 0.7, 0}, {0, 0, 1}}});
    CtVolume hu(grid);
    Mask outline(grid);
    grid.box().for_each([&](const Index& i) {
        const WorldPoint p = grid.to_world(i);
        outline[i] = static_cast<std::uint8_t>(length(p - WorldPoint{}) < 5 && (!on_wall || p.x < 3));
        hu[i] = static_cast<std::int16_t>(outline[i] != 0 || (on_wall && p.x >= 3) ? 40 : -850);
    });
    return make_donor("donor", {{}, 10}, std::move(hu), outline);
}

Sampler sampler_over(const Case& scan, double transplant_share, bool on_wall) {
    Config config(
        {{"transplant.share", transplant_share}, {"transplant.faint_share", 0.0}, {"augment.tilt_degrees", 30.0}});
    std::vector<Donor> donors;
    donors.push_back(ball_donor(on_wall));
    return {{&scan}, std::move(donors), SamplerSettings(config)};
}

}  // namespace

TEST(Transplant, KeepsItsVolumeAndLeavesTissueAlone) {
    const Donor donor = ball_donor(false);
    const Graft graft{&donor, {50, 60, 70}, {{{0, 1.2, 0}, {-1.2, 0, 0}, {0, 0, -1.2}}}};
    const Grid grid = Grid::centred({40, 40, 40}, {51, 59, 70}, Grid().steps_mm());
    Volume<float> lung(grid, -900.0F);
    blend_graft(graft, 2.5, lung);
    double volume_mm3 = 0;
    std::ranges::for_each(lung.voxels(), [&](float hu) { volume_mm3 += (hu + 900) / 940; });
    EXPECT_NEAR(graft.nodule().diameter_mm, 12, 1e-9);
    EXPECT_NEAR(volume_mm3, 904.8, 30);

    Volume<float> wall(grid, 60.0F);
    blend_graft(graft, 2.5, wall);
    EXPECT_THAT(std::ranges::minmax(wall.voxels()),
                testing::FieldsAre(testing::FloatNear(60, 0.01F), testing::FloatNear(60, 0.01F)));

    Volume<float> decoyed(grid, -900.0F);
    blend_graft({&donor, graft.centre, graft.axes, 1, true}, 2.5, decoyed);
    EXPECT_LT(std::ranges::max(decoyed.voxels()), -800);
}

TEST(Transplant, APleuralDonorFacesTheHostsWall) {
    EXPECT_FALSE(ball_donor(false).to_wall_mm);
    const Case scan = phantom_case(small_phantom());
    const Sampler sampler = sampler_over(scan, 1, true);
    int facing = 0;
    for (std::uint64_t seed = 0; seed < 50; ++seed) {
        Random random{seed};
        const Graft graft = sampler.choose(Subject::nodule, random).grafts.at(0);
        const auto dense = [&](double mm) { return scan.hu.at(graft.centre + unit(graft.axes[0]) * mm, 0) > -400; };
        facing += dense(8) && !dense(-3) ? 1 : 0;
    }
    EXPECT_GE(facing, 42);
}

TEST(Sampler, LabelsFollowTheAugmentedVoxels) {
    Case scan = phantom_case(small_phantom());
    Labels solid = scan.labels.value_or(Labels{});
    std::erase_if(solid.nodules, [&](const Nodule& n) { return scan.hu.at(n.centre, 0) < -200; });
    scan.labels = solid;
    const Sampler sampler = sampler_over(scan, 0.5, false);
    int transplants = 0;
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        Random random{seed};
        const Scene scene = sampler.choose(Subject::nodule, random);
        const Grid grid =
            sampler.augmented_grid({32, 32, 32}, scatter(scene.focus.centre, 5, random), {1, 1, 1}, random);
        EXPECT_GT(sampler.render(scene, grid, random).at(scene.focus.centre, air_hu), -200);
        transplants += static_cast<int>(scene.grafts.size());
    }
    EXPECT_THAT(transplants, AllOf(testing::Gt(10), testing::Lt(30)));
}

TEST(Sampler, TumblesOnlyScansWithThinSlices) {
    Config config;
    config.set("augment.tumble_share=1");
    for (const double slice_mm : {1.25, 2.5}) {
        const Grid grid = Grid::aligned({4, 4, 4}, {}, {1, 1, slice_mm});
        const Case scan{"a", 0, CtVolume(grid, 0), Mask(grid, left_lung), Labels{{{{1, 1, 1}, 5}}, {}}};
        const Sampler sampler({&scan}, {}, SamplerSettings(config));
        double uprightness = 0;
        for (std::uint64_t seed = 0; seed < 200; ++seed) {
            Random random{seed};
            const Grid cube = sampler.augmented_cube(sampler.choose(Subject::nodule, random), {8, 8, 8}, {}, 1, random);
            uprightness += std::abs(unit(cube.step_mm(2)).z) / 200;
        }
        EXPECT_NEAR(uprightness, slice_mm < 2 ? 0.5 : 1, 0.07);
    }
}

TEST(Sampler, ANegativeIsNeverOnALabel) {
    Case scan = phantom_case(small_phantom());
    const Labels labels{{{scan.hu.grid().centre(), 5}}, {{scan.hu.grid().centre() + Vector{-50, 0, 0}, 80}}};
    scan.labels = labels;
    const Sampler sampler = sampler_over(scan, 0, false);
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        Random random{seed};
        EXPECT_FALSE(labels.touch(
            sampler.choose(seed % 2 == 0 ? Subject::lung : Subject::hard_negative, random).focus.centre, 0));
    }
}

}  // namespace nodulekit::test
