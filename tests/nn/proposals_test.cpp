#include "methods/3dmnet/attention.h"
#include "methods/dbpndnet/segmenter.h"
#include "methods/unet3d/unet.h"
#include "proposals/network.h"
#include "support/tensors.h"

namespace nodulekit::test {

using proposals::Site;

TEST(Backbone, HasTheLayersOfTable41) {
    Config config = Config::from_file(source_folder() / "configs/3dmnet.toml");
    proposals::Backbone backbone{proposals::BackboneSettings(config)};
    const torch::NoGradGuard no_grad;
    std::vector<std::vector<std::int64_t>> sizes;
    backbone(at::zeros({1, 1, 128, 128, 128}), [&](Site /*site*/, const at::Tensor& maps) {
        sizes.push_back(maps.sizes().slice(1).vec());
        return maps;
    });
    EXPECT_THAT(sizes,
                ElementsAre(ElementsAre(32, 64, 64, 64), ElementsAre(64, 32, 32, 32), ElementsAre(64, 16, 16, 16),
                            ElementsAre(64, 8, 8, 8), ElementsAre(64, 16, 16, 16), ElementsAre(128, 32, 32, 32)));
    std::map<std::string, int> convolutions;
    for (const auto& parameter : backbone->named_parameters()) {
        if (parameter.value().dim() == 5 && !parameter.key().contains("projection")) {
            ++convolutions[parameter.key().substr(0, parameter.key().find('.'))];
        }
    }
    EXPECT_EQ(convolutions, (std::map<std::string, int>{{"stem", 2},
                                                        {"forward1", 4},
                                                        {"down1", 1},
                                                        {"forward2", 4},
                                                        {"down2", 1},
                                                        {"forward3", 8},
                                                        {"down3", 1},
                                                        {"forward4", 6},
                                                        {"up1", 1},
                                                        {"back1", 6},
                                                        {"up2", 1},
                                                        {"back2", 6}}));
    EXPECT_THAT(backbone->named_parameters()["stem.0.weight"].sizes(), ElementsAre(24, 1, 3, 3, 3));
}

TEST(UNet, HasThePapersDilations) {
    Config config;
    EXPECT_THAT(unet3d::UNetSettings(config).dilations(), ElementsAre(2, 4, 8, 4, 8, 16, 8, 16, 32, 16, 32, 64));
}

TEST(Fusion, WeighsEachCellBySegmentation) {
    dbpndnet::Fusion fusion(2);
    fusion->named_parameters()["weigh.weight"].detach().view({2}).copy_(at::tensor({1.0F, -1.0F}));
    fusion->named_parameters()["weigh.bias"].detach().fill_(1);
    // Two cells, whose logits are 0 and log 3.
    const at::Tensor segmentation = at::tensor({1.0F, std::log(3.0F), 2.0F, 1.0F}).view({1, 2, 1, 1, 2});
    const at::Tensor detection = at::tensor({2.0F, 4.0F, -6.0F, 8.0F}).view({1, 2, 1, 1, 2});
    EXPECT_THAT(values_of(fusion(detection, segmentation)), Pointwise(DoubleNear(1e-5), {3.0, 7.0, -9.0, 14.0}));
}

TEST(Attention, EachBranchMatchesItsIndexNotation) {
    // Capitals are the place that is attended to.
    const std::map<std::string, std::pair<const char*, const char*>> equations{
        {"dh", {"ncdhw,ncDHw->ndhDH", "ndhDH,ncDHw->ncdhw"}},
        {"dw", {"ncdhw,ncDhW->ndwDW", "ndwDW,ncDhW->ncdhw"}},
        {"hw", {"ncdhw,ncdHW->nhwHW", "nhwHW,ncdHW->ncdhw"}},
        {"dhw", {"ncdhw,ncDHW->ndhwDHW", "ndhwDHW,ncDHW->ncdhw"}},
        {"c", {"ncdhw,nCdhw->ncC", "ncC,nCdhw->ncdhw"}}};
    torch::manual_seed(0);
    const at::Tensor qkv = at::randn({3, 2, 5, 2, 3, 4}) * 0.5;
    ASSERT_THAT(multi_attention::all_branches(), SizeIs(equations.size()));
    for (const multi_attention::Branch& branch : multi_attention::all_branches()) {
        const auto& [scores, mixing] = equations.at(branch.name);
        const at::Tensor raised = at::einsum(scores, {qkv[0], qkv[1]}).exp();
        const std::vector<std::int64_t> last{-1, -2, -3};
        const at::Tensor weights = raised / raised.sum(at::IntArrayRef(last).slice(0, branch.axes.size()), true);
        EXPECT_LT(relative_error(multi_attention::attend(qkv[0], qkv[1], qkv[2], branch.axes),
                                 at::einsum(mixing, {weights, qkv[2]})),
                  1e-5)
            << branch.name;
    }
}

TEST(RoiPooling, TakesEachBinsMaximumAndPassesItsGradient) {
    // A cell's value is its own number, with the second channel negated, so maxima lie in opposite corners.
    const at::Tensor ramp = at::arange(2 * 4 * 5 * 6, at::kFloat).view({2, 1, 4, 5, 6});
    const at::Tensor maps = at::cat({ramp, -ramp}, 1).requires_grad_();
    // Cells 1-4 along x, 0-1 along y and 2-3 along z, of the second sample; and a box beyond the first's corner.
    const at::Tensor pooled =
        proposals::pool_regions(maps, {{1, cuboid_of({{4, 0, 8}, {20, 8, 16}})}, {0, {{-50, -50, -50}, {4, 4, 4}}}}, 2);
    EXPECT_THAT(values_of(pooled[0].select(1, 0)), ElementsAre(182, 184, 188, 190, 212, 214, 218, 220));
    EXPECT_THAT(values_of(-pooled[0].select(1, 1)), ElementsAre(181, 183, 187, 189, 211, 213, 217, 219));
    EXPECT_THAT(values_of(pooled[1]), testing::Each(0));
    pooled.sum().backward();
    EXPECT_EQ(maps.grad()[1][0][2][0][2].item<double>(), 1);
    EXPECT_EQ(maps.grad()[0][0][0][0][0].item<double>(), 8);
    EXPECT_EQ(maps.grad().sum().item<double>(), 32);
}

TEST(Anchors, DecodeToTheNoduleAndSpareExcludedFindings) {
    Config config;
    const proposals::Anchors anchors(config);
    const Grid crop = Grid::centred({48, 48, 48}, {10, 20, 30}, {{{0, -1.2, 0}, {1.2, 0, 0}, {0, 0, -1.2}}});
    const Labels labels{{{{13.3, 17.1, 28.4}, 7}}, {{{-8, 38, 45}, -1}}};
    const std::vector<proposals::Truth> truths = anchors.truths_in(labels, crop);
    std::vector<proposals::Target> targets(anchors.count(48));
    Random random{0};
    anchors.assign(truths, 48, random, targets);
    EXPECT_EQ(std::ranges::count(targets, 1, &proposals::Target::drawn), 800);
    EXPECT_GT(std::ranges::count(targets, 1, &proposals::Target::label), 0);
    for (std::size_t number = 0; const proposals::Target& target : targets) {
        const Cuboid anchor = anchors.at(number++, 48);
        EXPECT_EQ(target.label == 0, std::max(iou(anchor, truths[0].box), iou(anchor, truths[1].box)) < 0.02);
        if (target.label == 1) {
            const Finding found = anchors.finding_of(proposals::decode({0, target.offsets}, anchor), crop);
            EXPECT_LT(length(found.centre - labels.nodules[0].centre), 1e-4);
            EXPECT_NEAR(found.diameter_mm, 7, 1e-4);
        }
    }
}

TEST(ProposalLosses, MatchTheirFormulas) {
    using proposals::Prediction;
    using proposals::Target;
    const auto at_odds = [](float odds, float offset = 0) {
        return Prediction{std::log(odds), {offset, 0, 0, 0, 0, 3}};
    };
    // A positive at 3/4; drawn negatives at 1/2, 1/4, 4/5 and 1/10; one that is not drawn; one that is ignored.
    const at::Tensor predictions = nn::to_records<Prediction>(
        {at_odds(3, 0.5), at_odds(1), at_odds(1.0F / 3), at_odds(4), at_odds(1.0F / 9), at_odds(9), at_odds(99)});
    const at::Tensor targets =
        nn::to_records<Target>({{1, 0, {}}, {0, 1, {}}, {0, 1, {}}, {0, 1, {}}, {0, 1, {}}, {0, 0, {}}, {-1, 0, {}}});
    Config hard({{"loss.mu", 0.4}});
    EXPECT_NEAR(proposals::ScoreLoss(hard)(predictions, targets).item<double>(),
                -0.4 * std::log(0.75) - 0.6 * std::log(0.5 * 0.75 * 0.2) / 3, 1e-5);
    Config focal({{"loss.score", std::string("focal")}});
    double expected = 0;
    for (const double miss : {0.25, 0.5, 0.25, 0.8, 0.1, 0.9}) {
        expected -= miss * miss * std::log(1 - miss);
    }
    EXPECT_NEAR(proposals::ScoreLoss(focal)(predictions, targets).item<double>(), expected, 1e-5);
    EXPECT_NEAR(proposals::offset_loss(predictions, targets).item<double>(), 0.5 * 0.25 + 2.5, 1e-6);
    EXPECT_NEAR(proposals::cross_entropy(predictions.slice(0, 0, 2), targets.slice(0, 0, 2)).item<double>(),
                -std::log(0.75 * 0.5) / 2, 1e-6);
}

}  // namespace nodulekit::test
