#include <torch/csrc/autograd/autograd.h>

#include "classifier/networks.h"
#include "nn/optimizer.h"
#include "support/tensors.h"

namespace nodulekit::test {
namespace {

/// The same first weights every time.
classifier::Network network_with(const std::string& setting, int side) {
    torch::manual_seed(0);
    Config config;
    config.set("network." + setting);
    config.set(std::format("input.size={}", side));
    return classifier::Network{classifier::NetworkSettings(config)};
}

}  // namespace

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
        const int side = setting.starts_with("widths") ? 227 : 75;
        classifier::Network network = network_with(setting, side);
        network.forward(at::randn({2, 3, 1, side, side}), {}).square().sum().backward();
        for (const auto& parameter : network.named_parameters()) {
            // The last slopes have a gradient only where all nine cells of a pooling are negative.
            if (!parameter.key().ends_with("slopes") || parameter.key().starts_with("stage0")) {
                EXPECT_GT(parameter.value().grad().abs().max().item<double>(), 0) << setting << ": " << parameter.key();
            }
        }
    }
}

TEST(Classifier, LeNetMatchesLibTorchsOwnLayers) {
    classifier::Network network = network_with("architecture=lenet5", 28);
    const auto weights = network.named_parameters();
    const at::Tensor pictures = at::randn({4, 3, 28, 28});
    at::Tensor x = pictures;
    for (const std::string layer : {"layer1", "layer2"}) {
        x = at::max_pool2d(at::conv2d(x, weights[layer + ".weight"], weights[layer + ".bias"]).relu(), 2);
    }
    x = at::linear(x.flatten(1), weights["layer4.weight"], weights["layer4.bias"]).relu();
    const at::Tensor expected = at::linear(x, weights["head.weight"], weights["head.bias"]);
    const at::Tensor logits = network.forward(pictures.unsqueeze(2), {});
    EXPECT_TRUE(at::allclose(logits, expected, 1e-4, 1e-4));

    const auto gradients = torch::autograd::grad({logits.square().sum()}, network.parameters());
    const auto expected_gradients = torch::autograd::grad({expected.square().sum()}, network.parameters());
    for (std::size_t i = 0; i < gradients.size(); ++i) {
        EXPECT_TRUE(at::allclose(gradients[i], expected_gradients[i], 1e-3, 1e-3)) << "parameter " << i;
    }
}

TEST(Classifier, AlexNetMatchesLibTorchsOwnLayers) {
    classifier::Network network = network_with("architecture=alexnet", 131);
    network.eval();
    const nn::NamedTensors state = nn::state_of(network);
    const auto part = [&](int layer, const char* name) { return state.at(std::format("layer{}.{}", layer, name)); };
    const auto convolve = [&](const at::Tensor& x, int layer, int stride, int padding, int groups) {
        return at::conv2d(x, part(layer, "weight"), part(layer, "bias"), stride, padding, 1, groups).relu();
    };
    const auto normalise_and_pool = [](const at::Tensor& x) {
        return at::max_pool2d(x / (1 + 1e-4 * at::avg_pool3d(x.square(), {5, 1, 1}, 1, {2, 0, 0})).pow(0.75), 3, 2);
    };
    const at::Tensor pictures = 50 * at::randn({2, 3, 131, 131});  // Bright enough for the norm to matter.
    at::Tensor x = normalise_and_pool(convolve(normalise_and_pool(convolve(pictures, 1, 4, 0, 1)), 4, 1, 2, 2));
    x = at::max_pool2d(convolve(convolve(convolve(x, 7, 1, 1, 1), 8, 1, 1, 2), 9, 1, 1, 2), 3, 2).flatten(1);
    for (const int layer : {11, 12}) {
        x = at::linear(x, part(layer, "weight"), part(layer, "bias")).relu();
    }
    EXPECT_LT(relative_error(network.forward(pictures.unsqueeze(2), {}),
                             at::linear(x, state.at("head.weight"), state.at("head.bias"))),
              1e-4);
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
