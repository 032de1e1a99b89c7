#include "texture/vgg.h"

#include "nn/bridge.h"
#include "nodulekit/base/error.h"

namespace nodulekit::texture {
namespace {

/// The picture gains channels of zeros, so that the first layer too can take the fast route.
constexpr int spare_channels = 5;

at::Tensor halved(const at::Tensor& maps) { return at::avg_pool2d(maps.squeeze(2), 2).unsqueeze(2); }

}  // namespace

Vgg::Vgg(const StoredTensors& weights, const torch::Device& device) {
    // Each convolution's place among torchvision's `features`, and its width.
    std::vector<std::pair<int, int>> layers{{0, 64}, {2, 64}, {5, 128}, {7, 128}, {10, 256}, {12, 256}, {14, 256}};
    if (weights.contains("features.17.weight")) {
        layers.emplace_back(17, 512);
    } else {
        layers.insert(layers.end(), {{16, 256}, {19, 512}});
    }
    int in = 3;
    for (const auto& [place, out] : layers) {
        const at::Tensor weight = at::empty({out, in, 3, 3});
        const at::Tensor bias = at::empty({out});
        const nn::NamedTensors wanted{{std::format("features.{}.weight", place), weight},
                                      {std::format("features.{}.bias", place), bias}};
        StoredTensors own;
        std::ranges::copy_if(weights, std::inserter(own, own.end()),
                             [&](const auto& entry) { return wanted.contains(entry.first); });
        with_context("these are not the weights of VGG-19 as torchvision or timm stores them",
                     [&] { nn::copy_from_stored(own, wanted); });
        convolutions_.emplace_back(
            at::constant_pad_nd(weight, {0, 0, 0, 0, 0, place == 0 ? spare_channels : 0}).unsqueeze(2).to(device),
            bias.to(device));
        in = out;
    }
}

std::vector<at::Tensor> Vgg::features(const at::Tensor& picture, Layer last) const {
    const at::Tensor imagenet = at::tensor({0.485, 0.456, 0.406, 0.229, 0.224, 0.225}, picture.options()).view({2, 3});
    at::Tensor x = at::constant_pad_nd((picture - imagenet[0]) / imagenet[1], {0, spare_channels})
                       .view({1, 1, picture.size(0), picture.size(1), -1})
                       .movedim(-1, 1);
    std::size_t next = 0;
    const auto convolve = [&](std::size_t count) {
        for (; count > 0; --count) {
            x = convolutions_[next++](x);
        }
        return x;
    };
    const std::array<std::function<at::Tensor()>, relu4_1 + 1> steps{
        [&] { return convolve(1); }, [&] { return x = halved(convolve(1)); }, [&] { return x = halved(convolve(2)); },
        [&] { return convolve(1); },
        [&] {
            x = halved(convolve(convolutions_.size() - next - 1));
            return convolve(1);
        }};
    std::vector<at::Tensor> maps;
    while (maps.size() <= last) {
        maps.push_back(steps.at(maps.size())().movedim(1, -1).squeeze({0, 1}));
    }
    return maps;
}

}  // namespace nodulekit::texture
