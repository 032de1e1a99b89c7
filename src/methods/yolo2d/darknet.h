#pragma once

#include "nn/blocks.h"

namespace nodulekit::yolo2d {

struct DarknetSettings {
    explicit DarknetSettings(Config& config);

    double width;
    /// Residual blocks after each of the five downsamplings.
    std::vector<int> blocks;
    /// How many of the strides 8, 16 and 32 detect.
    int scales;
    nn::Norm norm;
};

/// YOLOv3's network, after a convolution from one channel to its three.
class DarknetImpl : public torch::nn::Module {
public:
    explicit DarknetImpl(const DarknetSettings& settings);

    /// From [N, 1, 1, H, W] to `Prediction`s in the order of `Layout`, as [N, anchors, 6].
    at::Tensor forward(const at::Tensor& slices);

private:
    struct Stage {
        nn::ConvBlock down;
        std::vector<std::pair<nn::ConvBlock, nn::ConvBlock>> residuals = {};
    };

    struct Level {
        /// From the coarser level, where there is one.
        nn::ConvBlock lift = nullptr;
        std::vector<nn::ConvBlock> neck = {};
        /// Null at a level that does not detect.
        nn::ConvBlock head = nullptr;
        torch::nn::Linear output = nullptr;
    };

    nn::ConvBlock add(const std::string& name, int in, int out, int kernel, int stride = 1, double gain = 1);

    nn::Norm norm_;
    nn::ConvBlock colour_;
    nn::ConvBlock stem_ = nullptr;
    std::vector<Stage> stages_;
    /// The coarsest first.
    std::vector<Level> levels_;
};
TORCH_MODULE(Darknet);

struct LossWeights {
    explicit LossWeights(Config& config);

    /// On a nodule's two classification terms.
    double classification;
};

/// YOLOv3's terms, summed over the anchors and averaged over the slices.
std::map<std::string, at::Tensor> yolo_loss(const at::Tensor& predictions, const at::Tensor& targets,
                                            const LossWeights& weights);

}  // namespace nodulekit::yolo2d
