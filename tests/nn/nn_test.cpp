#include "methods/scout/encoding.h"
#include "methods/scout/lobes.h"
#include "methods/scout/stages.h"
#include "nn/losses.h"
#include "nn/optimizer.h"
#include "nodulekit/base/log.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Bridge, FoldsBlocksAsIndexingDoes) {
    CtVolume hu(Grid::aligned({6, 4, 2}, {}, {1, 1, 1}));
    hu.grid().box().for_each([&](const Index& i) { hu[i] = static_cast<std::int16_t>(100 * i.z + 10 * i.y + i.x); });
    for (const at::ScalarType precision : {at::kFloat, at::kBFloat16}) {
        const at::Tensor folded = nn::empty_volumes(2, hu.size(), 2, precision);
        nn::put_volume(hu, {0, 128}, folded, 1);
        hu.grid().box().for_each([&](const Index& i) {
            const at::Tensor value = folded[1][4 * (i.z % 2) + 2 * (i.y % 2) + i.x % 2][i.z / 2][i.y / 2][i.x / 2];
            EXPECT_EQ(value.item<float>(), std::min<float>(hu[i], 128) / 64 - 1);
        });
    }
}

TEST(Bridge, LoadingIsStrict) {
    const nn::NamedTensors network{{"a", at::zeros({2, 3})}};
    const auto loading = [&](const nn::NamedTensors& file) {
        return error_of([&] { nn::copy_from_stored(nn::to_stored(file), network); });
    };
    EXPECT_THAT(loading({}), HasSubstr("a is missing"));
    EXPECT_THAT(loading({{"a", at::ones({2, 3})}, {"b", at::ones({1})}}), HasSubstr("b does not belong"));
    EXPECT_THAT(loading({{"a", at::ones({3, 2})}}), HasSubstr("shape [3, 2]"));
    EXPECT_THAT(loading({{"a", at::ones({2, 3}) / 0}}), HasSubstr("not finite"));
}

TEST(Blocks, FreezingChangesNoOutput) {
    torch::manual_seed(0);
    nn::ConvBlock block(3, 5, 3, 2);
    const at::Tensor x = at::randn({2, 3, 6, 8, 10}) * 3 + 1;
    block(x);  // Moves the running statistics off their defaults.
    block->eval();
    const at::Tensor unfolded = block(x);
    block->freeze(at::kFloat);
    EXPECT_TRUE(at::allclose(block(x), unfolded, 1e-4, 1e-4));
}

TEST(Blocks, FocalLossMatchesItsFormula) {
    const at::Tensor loss = nn::focal_loss(at::full({2}, std::log(3.0)), at::tensor({1.0F, 0.0F}));  // p = 0.75
    EXPECT_NEAR(loss[0].item<double>(), -0.0625 * std::log(0.75), 1e-6);
    EXPECT_NEAR(loss[1].item<double>(), -0.5625 * std::log(0.25), 1e-6);
}

TEST(Optimizer, TakesTheTextbookSteps) {
    // Two steps from 1 on a gradient of 2, at a rate of 0.1 and a decay of 0.5.
    for (const auto& [kind, expected] :
         {std::pair{"adamw", (0.95 - 0.1) * 0.95 - 0.1}, {"sgd", 0.75 - 0.1 * (0.9 * 2.5 + 2.375)}}) {
        torch::nn::Module module;
        const at::Tensor weight = module.register_parameter("weight", torch::ones({1, 1}));
        Config config({{"train.optimizer", std::string(kind)}, {"train.weight_decay", 0.5}});
        nn::Optimizer optimizer(module, nn::OptimizerSettings(config));
        for (const long step : {0, 1}) {
            (2 * weight).sum().backward();
            EXPECT_TRUE(optimizer.step(0.1, step));
        }
        (weight / 0).sum().backward();
        EXPECT_FALSE(optimizer.step(0.1, 2));
        EXPECT_NEAR(optimizer.average().at("weight").item<double>(), expected, 1e-6) << kind;
    }
}

TEST(Scout, DecodingUndoesEncoding) {
    const Grid voxels = Grid::centred({48, 40, 32}, {10, 20, 30}, {{{0, -1.2, 0}, {1.2, 0, 0}, {0, 0, -1.2}}});
    const Labels labels{{{{13.3, 17.1, 28.4}, 7}}, {{{-5, 5, 30}, -1}}};
    Volume<scout::Target> targets(scout::cell_grid(voxels));
    scout::encode_cells(labels, voxels, targets);
    EXPECT_EQ(targets[targets.grid().to_index(labels.excluded[0].centre)].score_weight, 0);

    Volume<scout::Prediction> perfect(targets.grid());
    std::ranges::transform(targets.voxels(), perfect.voxels().begin(),
                           [](const scout::Target& t) { return scout::Prediction{20 * t.label - 10, t.shape}; });
    const std::vector<Finding> found =
        suppress_overlaps(scout::decode_peaks(perfect, voxels, perfect.grid().box()), 4, 100);
    ASSERT_THAT(found, SizeIs(1));
    EXPECT_LT(length(found[0].centre - labels.nodules[0].centre), 1e-4);
    EXPECT_NEAR(found[0].diameter_mm, 7, 1e-4);
}

TEST(Scout, TheProposerSeesNoFurtherThanItsHalo) {
    torch::manual_seed(0);
    Config config;
    scout::Proposer proposer{scout::ProposerSettings(config)};
    proposer->eval();
    for (const int cell : {24, 25}) {
        const at::Tensor input = torch::randn({1, 8, 4, 4, 96}, torch::requires_grad());
        proposer(input)[0][0][0][cell].sum().backward();
        const at::Tensor seen = input.grad().abs().sum({0, 1, 2, 3}).nonzero() * scout::folded_block;
        // One cell is spare, for the neighbours that a peak is compared with.
        EXPECT_GE(seen.min().item<int>(), (cell + 1) * scout::cell_stride - scout::proposer_reach);
        EXPECT_LT(seen.max().item<int>() + 1, cell * scout::cell_stride + scout::proposer_reach);
        for (const auto& parameter : proposer->named_parameters()) {
            EXPECT_TRUE(parameter.value().grad().defined()) << parameter.key();
        }
    }
}

TEST(Scout, MergesMarksOnTheLobesOfOneNoduleButNotOnNeighbours) {
    const Grid grid = Grid::aligned({60, 3, 3}, {-20, -1, -1}, {1, 1, 1});
    const std::vector<Finding> marks{{{0, 0, 0}, 0.9, 10}, {{14, 0, 0}, 0.9, 10}, {{7, 1, 0}, 0.4, 8}};
    EXPECT_THAT(scout::merge_lobes(CtVolume(grid, 30), marks),
                ElementsAre(testing::Field(&Finding::centre, WorldPoint{7, 0, 0})));
    EXPECT_THAT(scout::merge_lobes(CtVolume(grid, air_hu), marks),
                ElementsAre(testing::Field(&Finding::centre, marks[0].centre),
                            testing::Field(&Finding::centre, marks[1].centre)));
}

}  // namespace nodulekit::test
