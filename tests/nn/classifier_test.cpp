#include "classifier/networks.h"
#include "nn/optimizer.h"
#include "support/tensors.h"

namespace nodulekit::test {

TEST(Classifier, HasThePapersMapsAndParameters) {
    Config config;
    classifier::Network network{classifier::NetworkSettings(config)};
    EXPECT_THAT(network.map_sides(), ElementsAre(113, 56, 53, 27, 23, 11));
    const nn::NamedTensors state = nn::state_of(network);
    EXPECT_THAT(state.at("stage0.weight").sizes(), ElementsAre(16, 3, 1, 3, 3));
    EXPECT_THAT(state.at("stage1.weight").sizes(), ElementsAre(16, 16, 1, 4, 4));
    EXPECT_THAT(state.at("stage2.weight").sizes(), ElementsAre(16, 16, 1, 5, 5));
    EXPECT_THAT(state.at("head.weight").sizes(), ElementsAre(2, 16 * 11 * 11));
    EXPECT_THAT(network.forward(at::randn({2, 3, 1, 227, 227}), {}).sizes(), ElementsAre(2, 2));
}

TEST(Classifier, GivesEveryParameterOfEveryVariantAGradient) {
    for (const std::string setting : {"unit=relu", "unit=prelu", "unit=bn-relu", "unit=prelu-bn", "head=mean",
                                      "widths=[8, 5, 8, 8, 8]", "architecture=lenet5", "architecture=alexnet"}) {
        torch::manual_seed(0);
        const int side = setting.starts_with("widths") ? 227 : 75;
        Config config;
        config.set("network." + setting);
        config.set(std::format("input.size={}", side));
        classifier::Network network{classifier::NetworkSettings(config)};
        network.forward(at::randn({2, 3, 1, side, side}), {}).square().sum().backward();
        for (const auto& parameter : network.named_parameters()) {
            // The last slopes have a gradient only where all nine cells of a pooling are negative.
            if (!parameter.key().ends_with("slopes") || parameter.key().starts_with("stage0")) {
                EXPECT_GT(parameter.value().grad().abs().max().item<double>(), 0) << setting << ": " << parameter.key();
            }
        }
    }
}

TEST(Muon, StepsEquallyFarAlongEachDirectionOfTheGradient) {
    torch::manual_seed(0);
    torch::nn::Conv2d layer(4, 8, 3);
    const at::Tensor before = layer->weight.detach().clone();
    const at::Tensor gradient = at::randn_like(before) * at::logspace(0, -1.5, 8).view({8, 1, 1, 1});
    layer->weight.mutable_grad() = gradient.clone();
    Config config;
    config.set("train.optimizer=muon");
    config.set("train.weight_decay=0");
    ASSERT_TRUE(nn::Optimizer(*layer, nn::OptimizerSettings(config)).step(1, 0));
    const at::Tensor step = before - layer->weight.detach();
    EXPECT_THAT(values_of(at::linalg_svdvals(step.flatten(1)) / (0.2 * 6)), testing::Each(DoubleNear(0.93, 0.28)));
    EXPECT_GT((step * gradient).flatten(1).sum(1).min().item<double>(), 0);
}

}  // namespace nodulekit::test
