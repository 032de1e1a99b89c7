#pragma once

#include "nn/learner.h"
#include "nodulekit/tasks/classifier.h"

namespace nodulekit::classifier {

struct NetworkSettings {
    explicit NetworkSettings(Config& config);

    RegionShape input;
    /// "stages", "lenet5" or "alexnet".
    std::string architecture;
    /// What follows each convolution of the stages, such as "bn-prelu".
    std::string unit;
    /// One for each stage.
    std::vector<int> widths;
    /// Whether the head sees each last map's mean, rather than all its cells.
    bool averages;
};

/// Tells malignant regions from benign ones.
class Network : public nn::Learner {
public:
    explicit Network(const NetworkSettings& settings);

    /// From pictures as [N, 3, 1, H, W] and diameters as [N]: the logits of benign and of malignant.
    at::Tensor forward(const at::Tensor& pictures, const at::Tensor& diameters_mm);
    nn::NamedTensors loss(const nn::NamedTensors& batch) override;

    /// The side of the map after each convolution and each pooling of the stages.
    [[nodiscard]] const std::vector<int>& map_sides() const { return map_sides_; }

private:
    using ConvolutionStep = at::Tensor (*)(const at::Tensor&, const torch::nn::Conv2d&);

    /// Each returns how many features it leaves for the head.
    int add_stages(const NetworkSettings& settings);
    int add_lenet(int side);
    int add_alexnet(int side);

    [[nodiscard]] std::string next_layer_name() const;
    void add_convolution(const torch::nn::Conv2dOptions& options, ConvolutionStep step);
    void add_hidden_layer(int in, int out, double dropout);

    bool with_diameter_;
    std::vector<std::function<at::Tensor(const at::Tensor&)>> layers_;
    std::vector<int> map_sides_;
    torch::nn::Linear head_ = nullptr;
};

}  // namespace nodulekit::classifier
