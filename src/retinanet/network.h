#pragma once

#include "nn/blocks.h"
#include "nn/bridge.h"
#include "retinanet/boxes.h"

namespace nodulekit::retinanet {

/// The RetinaNet of MONAI's lung_nodule_ct_detection bundle: the first two stages of a 3D ResNet-50, a feature pyramid
/// of three levels, and two towers. For inference alone.
class Network : public torch::nn::Module {
public:
    Network();

    /// The shape of each tensor of MONAI's state dict.
    [[nodiscard]] std::map<std::string, std::vector<std::int64_t>> monai_shapes() const;
    /// Refuses missing, surplus or misshapen tensors.
    void take_weights(const nn::NamedTensors& monai, const nn::Device& device);

    /// From [1, 1, D, H, W], the `Cell`s of each level, as [D, H, W, fields] in fp32 on the CPU.
    std::vector<at::Tensor> forward(const at::Tensor& volume);

private:
    /// A block, and what MONAI calls its parts.
    struct Source {
        std::string convolution;
        std::string norm;
        nn::ConvSpec spec;
        bool has_bias;
    };

    struct Bottleneck {
        nn::ConvBlock narrow;
        nn::ConvBlock filter;
        nn::ConvBlock widen;
        nn::ConvBlock shortcut;
    };

    nn::ConvBlock add(const Source& source);
    std::vector<Bottleneck> add_stage(int number, int in, int width, int depth);
    std::vector<nn::ConvBlock> add_tower(const std::string& name, const std::string& last, int outputs);

    std::vector<Source> sources_;
    nn::ConvBlock stem_;
    std::array<std::vector<Bottleneck>, 2> stages_;
    std::vector<nn::ConvBlock> laterals_;
    std::vector<nn::ConvBlock> smoothers_;
    std::vector<nn::ConvBlock> scorer_;
    std::vector<nn::ConvBlock> regressor_;
};

}  // namespace nodulekit::retinanet
