#pragma once

#include "nn/convolution.h"
#include "nodulekit/base/tensor_file.h"

namespace nodulekit::texture {

enum Layer : std::size_t { relu1_1, pool1, pool2, relu3_1, relu4_1 };

/// Pixels to a cell.
constexpr std::array layer_strides{1, 2, 4, 4, 8};

/// VGG-19 as far as relu4_1, with average pooling. VGG-16, which has one convolution fewer, serves too.
class Vgg {
public:
    /// The weights are named and scaled as torchvision's.
    Vgg(const StoredTensors& weights, const torch::Device& device);

    /// From a picture as [H, W, 3] in 0 to 1: the maps of each `Layer` up to `last`, as [H, W, C].
    [[nodiscard]] std::vector<at::Tensor> features(const at::Tensor& picture, Layer last) const;

private:
    std::vector<nn::FixedConvolution> convolutions_;
};

}  // namespace nodulekit::texture
