// The fast layers against LibTorch's own in fp64.

#include "nn/blocks.h"
#include "nn/losses.h"
#include "nn/normalization.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/random.h"
#include "support/tensors.h"

namespace nodulekit::test {

TEST(Convolution, MatchesTheDirectSumOnRandomShapes) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        torch::manual_seed(seed);
        Random random{seed};
        const auto between = [&](std::int64_t low, std::size_t count) {
            return low + static_cast<std::int64_t>(random.below(count));
        };
        const bool planar = seed % 2 == 1;
        const nn::Sliding sliding{seed % 8 < 6 ? 1 : 2, seed % 12 < 10 ? 1 : static_cast<int>(between(2, 30))};
        const std::int64_t least = seed % 5 < 3 ? 9 : 1;  // The smallest maps take a route of their own.
        const auto side = [&] { return between(least, static_cast<std::size_t>(least) + 2); };
        const at::Tensor x = variable({between(1, 3), 8 * between(1, 5), planar ? 1 : side() / 2 + 1, side(), side()});
        const at::Tensor weight = variable({8 * between(1, 5), x.size(1), planar ? 1 : 3, 3, 3});
        const at::Tensor bias = at::randn({weight.size(0)});
        const at::Tensor exact_x = exact_copy(x);
        const at::Tensor exact_weight = exact_copy(weight);
        const std::int64_t reach = sliding.dilation;
        const at::Tensor expected = at::conv3d(exact_x, exact_weight, bias.to(at::kDouble), sliding.stride,
                                               {planar ? 0 : reach, reach, reach}, reach);
        const at::Tensor y = nn::convolve(x, weight, bias, sliding);
        const at::Tensor upstream = at::randn(y.sizes());
        y.backward(upstream);
        expected.backward(upstream.to(at::kDouble));

        const torch::NoGradGuard no_grad;
        const at::Tensor frozen = nn::FrozenConvolution(weight, bias, sliding, at::kFloat)(x, upstream, 0.1F);
        EXPECT_LT(relative_error(y, expected), 1e-4) << seed;
        EXPECT_LT(relative_error(x.grad(), exact_x.grad()), 1e-4) << seed;
        EXPECT_LT(relative_error(weight.grad(), exact_weight.grad()), 1e-4) << seed;
        EXPECT_LT(relative_error(frozen, at::leaky_relu(expected + upstream, 0.1)), 1e-4) << seed;
    }
}

TEST(Convolution, MatchesTheDirectSumWithAnyKernelPaddingAndStrides) {
    set_thread_count(2);  // With more threads than samples, training would take LibTorch's route.
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        torch::manual_seed(seed);
        Random random{seed};
        const auto below = [&](int count) { return static_cast<int>(random.below(static_cast<std::size_t>(count))); };
        const bool planar = seed % 2 == 1;
        const int kernel = 2 + below(planar ? 6 : 3);
        const int padding = below(kernel);
        const int depth_stride = 1 + below(2);
        const nn::Sliding sliding{1 + below(2), 1, padding, depth_stride};
        const bool first_layer = seed % 3 == 0;
        const at::Tensor x = at::randn({2, first_layer ? 1 + below(3) : 8 + 8 * below(2), planar ? 1 : 7, 21, 18})
                                 .requires_grad_(!first_layer);
        const at::Tensor weight = variable({8 + 8 * below(3), x.size(1), planar ? 1 : kernel, kernel, kernel});
        const at::Tensor exact_x = exact_copy(x);
        const at::Tensor exact_weight = exact_copy(weight);
        const at::Tensor expected =
            at::conv3d(exact_x, exact_weight, {}, {depth_stride, sliding.stride, sliding.stride},
                       {planar ? 0 : padding, padding, padding});
        const at::Tensor y = nn::convolve(x, weight, {}, sliding);
        const at::Tensor upstream = at::randn(y.sizes());
        y.backward(upstream);
        expected.backward(upstream.to(at::kDouble));
        EXPECT_LT(relative_error(y, expected), 1e-4) << seed;
        EXPECT_LT(relative_error(weight.grad(), exact_weight.grad()), 1e-4) << seed;
        EXPECT_LT(first_layer ? 0 : relative_error(x.grad(), exact_x.grad()), 1e-4) << seed;
    }
}

TEST(Convolution, MatchesTheDirectSumOnWideLayers) {
    set_thread_count(2);
    // Between them, every width of product, and weights too large for each thread to have sums of its own.
    for (const auto& [in, out, kernel, stride] :
         {std::tuple{120, 88, 1, 1}, {64, 112, 3, 1}, {136, 232, 3, 2}, {520, 512, 1, 1}}) {
        torch::manual_seed(0);
        const at::Tensor x = variable({2, in, 1, 30, 26});
        const at::Tensor weight = variable({out, in, 1, kernel, kernel});
        const at::Tensor exact_x = exact_copy(x);
        const at::Tensor exact_weight = exact_copy(weight);
        const at::Tensor expected = at::conv3d(exact_x, exact_weight, {}, stride, {0, kernel / 2, kernel / 2});
        const at::Tensor y = nn::convolve(x, weight, {}, {stride});
        y.square().sum().backward();
        expected.square().sum().backward();
        EXPECT_LT(relative_error(y, expected), 1e-4) << in;
        EXPECT_LT(relative_error(x.grad(), exact_x.grad()), 1e-4) << in;
        EXPECT_LT(relative_error(weight.grad(), exact_weight.grad()), 1e-4) << in;
    }
}

TEST(Convolution, PassesAGradientThroughFixedWeights) {
    torch::manual_seed(0);
    const at::Tensor x = variable({1, 8, 1, 13, 10});
    const at::Tensor weight = at::randn({16, 8, 1, 3, 3});
    const at::Tensor bias = at::randn({16});
    const at::Tensor exact_x = exact_copy(x);
    const at::Tensor expected = at::conv3d(exact_x, weight.to(at::kDouble), bias.to(at::kDouble), 1, {0, 1, 1}).relu();
    const at::Tensor y = nn::FixedConvolution(weight, bias)(x);
    y.square().sum().backward();
    expected.square().sum().backward();
    EXPECT_LT(relative_error(y, expected), 1e-4);
    EXPECT_LT(relative_error(x.grad(), exact_x.grad()), 1e-4);
}

namespace {

/// The values, and the gradients of the input, the norm's weight, the bias and the slopes.
std::vector<at::Tensor> pooled_in(at::ScalarType precision, std::uint64_t seed) {
    torch::manual_seed(seed);
    const auto draw = [&](at::IntArrayRef shape) { return at::randn(shape).to(precision).requires_grad_(); };
    // Whole numbers tie, as the padding of a picture does. The slopes and the norm's weights have both signs.
    const at::Tensor x = (2 * at::randn({3, 16, 1, 11, 14})).round().add_(0.25).to(precision).requires_grad_();
    const at::Tensor slopes = draw({16});
    torch::nn::BatchNorm3d norm(16);
    norm->to(precision);
    norm->weight.set_data(draw({16}));
    norm->bias.set_data(draw({16}));
    norm->train(seed % 3 == 0);
    torch::nn::BatchNorm3d used = seed % 3 == 2 ? nullptr : norm;
    const at::Tensor y = nn::normalize_and_pool(x, used, norm->bias, slopes, static_cast<int>(seed % 2));
    y.backward(at::randn(y.sizes()).to(precision));
    return {y, x.grad(), used ? norm->weight.grad() : y, norm->bias.grad(), slopes.grad(), norm->running_var};
}

}  // namespace

TEST(Pooling, MatchesLibTorchsNormPreluAndPooling) {
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
        const std::vector<at::Tensor> fast = pooled_in(at::kFloat, seed);
        const std::vector<at::Tensor> exact = pooled_in(at::kDouble, seed);
        for (std::size_t i = 0; i < fast.size(); ++i) {
            EXPECT_LT(relative_error(fast[i], exact[i]), 1e-4) << seed << ", " << i;
        }
    }
}

TEST(Convolution, DoesNotDependOnTheThreads) {
    const auto result_on = [](int threads) {
        set_thread_count(threads);
        torch::manual_seed(0);
        const at::Tensor weight = variable({8, 8, 3, 3, 3});
        const at::Tensor y = nn::convolve(at::randn({2, 8, 13, 14, 15}), weight, {}, {});
        y.backward(y);
        set_thread_count(0);
        return weight.grad();
    };
    EXPECT_LT(relative_error(result_on(1), result_on(5)), 1e-5);
}

TEST(Normalization, MatchesBatchAndInstanceNorm) {
    // Sixteen channels take the fused route, and five LibTorch's.
    for (const auto& [by_batch, channels] : {std::pair{true, 16}, {false, 16}, {true, 5}, {false, 5}}) {
        torch::manual_seed(0);
        torch::nn::BatchNorm3d norm(torch::nn::BatchNorm3dOptions(channels).track_running_stats(by_batch));
        norm->weight.detach().uniform_(0.5, 2);
        norm->bias.detach().normal_();
        const std::vector ours{(at::randn({2, channels, 15, 17, 19}) * 2 + 3).requires_grad_(),
                               variable({2, channels, 15, 17, 19}), norm->weight, norm->bias};
        std::vector<at::Tensor> exact;
        std::ranges::transform(ours, std::back_inserter(exact), exact_copy);
        const at::Tensor mean = at::zeros({channels}, at::kDouble);
        const at::Tensor variance = at::ones({channels}, at::kDouble);
        const at::Tensor normal =
            by_batch ? at::batch_norm(exact[0], exact[2], exact[3], mean, variance, true, 0.1, 1e-5, false)
                     : at::instance_norm(exact[0], exact[2], exact[3], {}, {}, true, 0.1, 1e-5, false);
        const at::Tensor expected = at::leaky_relu(normal + exact[1], 0.25);
        const at::Tensor y = nn::normalize(ours[0], norm, ours[1], 0.25F);
        const at::Tensor upstream =
            at::randn(y.sizes()) * (expected.abs() > 1e-3);  // Rounding decides the kink's side.
        y.backward(upstream);
        expected.backward(upstream.to(at::kDouble));
        EXPECT_LT(relative_error(y, expected), 1e-5);
        for (std::size_t i = 0; i < ours.size(); ++i) {
            EXPECT_LT(relative_error(ours[i].grad(), exact[i].grad()), 1e-4) << by_batch << channels << i;
        }
        if (by_batch) {
            EXPECT_LT(relative_error(norm->running_mean, mean) + relative_error(norm->running_var, variance), 1e-5);
        }
    }
}

TEST(Blocks, UpsamplingIsATransposedConvolution) {
    for (const int channels : {5, 24}) {
        nn::UpBlock block(nn::ConvSpec{6, channels});
        const at::Tensor x = at::randn({3, 6, 3, 5, 7}) + 1;
        const at::Tensor skip = at::randn({3, 3, 6, 10, 14});
        block(x, skip);  // Moves the running statistics off their defaults.
        block->eval();
        const nn::NamedTensors state = nn::state_of(*block);
        const at::Tensor finer = at::conv_transpose3d(x, state.at("weight").permute({4, 3, 0, 1, 2}), {}, 2);
        const at::Tensor normal = at::batch_norm(finer, {}, {}, state.at("norm.running_mean"),
                                                 state.at("norm.running_var"), false, 0, 1e-5, false);
        EXPECT_LT(relative_error(block(x, skip), at::cat({normal.relu(), skip}, 1)), 1e-5);
        block->freeze(at::kFloat);
        EXPECT_LT(relative_error(block(x, skip), at::cat({normal.relu(), skip}, 1)), 1e-5);
    }
}

TEST(Convolution, FrozenTakesFewChannelsAndLargeMaps) {
    torch::manual_seed(0);
    for (const auto& [in, kernel, stride] :
         {std::tuple{1, 3, 1}, {1, 3, 2}, {3, 3, 1}, {3, 1, 1}, {20, 1, 1}, {8, 5, 2}, {8, 3, 1}}) {
        const at::Tensor x = at::randn({1, in, 25, 27, 29});
        const at::Tensor weight = at::randn({24, in, kernel, kernel, kernel});
        EXPECT_LT(relative_error(nn::FrozenConvolution(weight, {}, {stride}, at::kFloat)(x, {}, 1),
                                 at::conv3d(x, weight, {}, stride, kernel / 2)),
                  1e-4)
            << in << kernel;
    }
}

TEST(Blocks, HalvingIsMaxPooling) {
    const at::Tensor x = at::randn({2, 3, 4, 6, 8});
    EXPECT_TRUE(nn::halve(x).equal(at::max_pool3d(x, 2)));
}

TEST(Losses, OfMasksMatchTheirFormulas) {
    // Probabilities of 0.75, 0.75 and 0.5, and a voxel that is left out.
    const at::Tensor logits = at::tensor({std::log(3.0F), std::log(3.0F), 0.0F, 9.0F});
    const at::Tensor shares = at::tensor({1.0F, 0.0F, 1.0F, -1.0F});
    EXPECT_NEAR(nn::dice_loss(logits, shares).item<double>(), 1 - (2 * 1.25 + 1) / (2 + 2 + 1), 1e-6);
    EXPECT_NEAR(nn::mask_cross_entropy(logits, shares).item<double>(), -std::log(0.75 * 0.25 * 0.5) / 3, 1e-6);
    EXPECT_NEAR(nn::weigh_by_uncertainty(at::full({}, 6.0), at::full({}, std::log(2.0))).item<double>(),
                3 + std::log(2.0), 1e-6);
}

}  // namespace nodulekit::test
