#include "classifier/networks.h"

#include <ranges>

#include "kernels/kernels.h"
#include "nn/convolution.h"
#include "nn/normalization.h"
#include "nodulekit/base/error.h"

namespace nodulekit::classifier {
namespace {

struct StageShape {
    int kernel;
    int stride;
    int padding;
    int pool_padding;
};

/// The paper gives the first three. Its study of depth does not say what further stages look like.
constexpr std::array<StageShape, 5> stage_shapes{
    {{3, 2, 0, 0}, {4, 1, 0, 1}, {5, 1, 0, 0}, {3, 1, 1, 0}, {3, 1, 1, 0}}};
constexpr double first_slope = 0.25;
constexpr double typical_diameter_mm = 8;

int side_after(int side, int kernel, int stride, int padding = 0) {
    if (side + 2 * padding < kernel) {
        throw UsageError("input.size is too small for this network");
    }
    return (side + 2 * padding - kernel) / stride + 1;
}

/// Convolution, then norm and activation in either order, then pooling.
class Stage : public torch::nn::Module {
public:
    Stage(int in, int out, const StageShape& shape, const std::string& unit)
        : shape_(shape),
          activates_first_(unit == "prelu-bn"),
          weight_(register_parameter("weight", torch::empty({out, in, 1, shape.kernel, shape.kernel},
                                                            at::TensorOptions(), at::MemoryFormat::ChannelsLast3d))),
          slopes_(unit.contains("prelu") ? register_parameter("slopes", torch::full({out}, first_slope))
                                         : register_buffer("slopes", torch::zeros({out}))) {
        torch::nn::init::kaiming_uniform_(weight_);
        if (unit.contains("bn")) {
            norm_ = register_module("norm", torch::nn::BatchNorm3d(out));
        }
        if (!unit.starts_with("bn")) {
            bias_ = register_parameter("bias", torch::zeros({out}));
        }
    }

    at::Tensor forward(const at::Tensor& x) {
        const nn::Sliding sliding{shape_.stride, 1, shape_.padding};
        if (activates_first_) {
            return nn::normalize_and_pool(at::prelu(nn::convolve(x, weight_, bias_, sliding), slopes_), norm_, {},
                                          at::ones_like(slopes_), shape_.pool_padding);
        }
        return nn::normalize_and_pool(nn::convolve(x, weight_, {}, sliding), norm_, bias_, slopes_,
                                      shape_.pool_padding);
    }

private:
    StageShape shape_;
    bool activates_first_;
    at::Tensor weight_;
    at::Tensor slopes_;
    at::Tensor bias_;
    torch::nn::BatchNorm3d norm_ = nullptr;
};

/// AlexNet's, over five neighbouring channels.
at::Tensor local_response_norm(const at::Tensor& x) {
    const at::Tensor band = at::full({x.size(1), x.size(1)}, 1e-4 / 5, x.options()).tril(2).triu(-2);
    const at::Tensor root = nn::convolve(x.square(), band.view({x.size(1), -1, 1, 1, 1}), {}, {}).add_(1).rsqrt_();
    return x * root * root.sqrt();
}

at::Tensor pooled(const at::Tensor& x, int side) { return at::max_pool2d(x.squeeze(2), side, 2).unsqueeze(2); }

/// LeNet-5's 20 and 50 filters do not fill the fast layers' registers, so they are padded with zeros, whose maps stay
/// zero. Pooling first gives the same result as rectifying first, with a quarter of the cells left to rectify.
at::Tensor lenet_stage(const at::Tensor& x, const torch::nn::Conv2d& layer) {
    const std::int64_t spare =
        (kernels::lane_count - layer->weight.size(0) % kernels::lane_count) % kernels::lane_count;
    const at::Tensor weight =
        at::constant_pad_nd(layer->weight, {0, 0, 0, 0, 0, x.size(1) - layer->weight.size(1), 0, spare});
    const at::Tensor bias = at::constant_pad_nd(layer->bias, {0, spare});
    return (pooled(nn::convolve(x, weight.unsqueeze(2), {}, {1, 1, 0}), 2) + bias.view({-1, 1, 1, 1})).relu_();
}

at::Tensor convolve_and_rectify(const at::Tensor& x, const torch::nn::Conv2d& layer) {
    const torch::nn::detail::ConvNdOptions<2>& options = layer->options;
    const nn::Sliding sliding{static_cast<int>(options.stride()->at(0)), 1,
                              static_cast<int>(std::get<0>(options.padding())->at(0))};
    const std::vector<at::Tensor> weights = layer->weight.unsqueeze(2).chunk(options.groups());
    at::Tensor y;
    for (const auto& [maps, weight] : std::views::zip(x.movedim(1, -1).chunk(options.groups(), -1), weights)) {
        const at::Tensor own = nn::convolve(maps.contiguous().movedim(-1, 1), weight, {}, sliding);
        y = y.defined() ? nn::join(y, own) : own;
    }
    return (y + layer->bias.view({-1, 1, 1, 1})).relu_();
}

}  // namespace

NetworkSettings::NetworkSettings(Config& config)
    : input(config),
      architecture(config.choice("network.architecture", {"stages", "lenet5", "alexnet"})),
      unit(config.choice("network.unit", {"bn-prelu", "relu", "prelu", "bn-relu", "prelu-bn"})),
      widths(config.integers("network.widths", {16, 16, 16}, {1, 1024})),
      averages(config.choice("network.head", {"cells", "mean"}) == "mean") {
    if (widths.empty() || widths.size() > stage_shapes.size()) {
        throw UsageError("'network.widths' needs one number for each of 1 to {} stages", stage_shapes.size());
    }
}

Network::Network(const NetworkSettings& settings) : with_diameter_(settings.input.with_diameter) {
    int features = 0;
    if (settings.architecture == "stages") {
        features = add_stages(settings);
    } else {
        features =
            settings.architecture == "lenet5" ? add_lenet(settings.input.side) : add_alexnet(settings.input.side);
    }
    head_ = register_module("head", torch::nn::Linear(features + (with_diameter_ ? 1 : 0), 2));
}

int Network::add_stages(const NetworkSettings& settings) {
    int in = Raster::channels;
    int side = settings.input.side;
    for (const int out : settings.widths) {
        const StageShape& shape = stage_shapes.at(layers_.size());
        side = map_sides_.emplace_back(side_after(side, shape.kernel, shape.stride, shape.padding));
        side = map_sides_.emplace_back(side_after(side, 3, 2, shape.pool_padding));
        layers_.emplace_back([stage = register_module(std::format("stage{}", layers_.size()),
                                                      std::make_shared<Stage>(in, out, shape, settings.unit))](
                                 const at::Tensor& x) { return stage->forward(x); });
        in = out;
    }
    if (settings.averages) {
        layers_.emplace_back([](const at::Tensor& x) { return x.mean({2, 3, 4}); });
        return in;
    }
    return in * side * side;
}

std::string Network::next_layer_name() const { return std::format("layer{}", layers_.size() + 1); }

void Network::add_convolution(const torch::nn::Conv2dOptions& options, ConvolutionStep step) {
    torch::nn::Conv2d layer = register_module(next_layer_name(), torch::nn::Conv2d(options));
    torch::nn::init::kaiming_uniform_(layer->weight);
    layer->weight.set_data(layer->weight.contiguous(at::MemoryFormat::ChannelsLast));
    layers_.emplace_back([layer, step](const at::Tensor& x) { return step(x, layer); });
}

void Network::add_hidden_layer(int in, int out, double dropout) {
    torch::nn::Linear layer = register_module(next_layer_name(), torch::nn::Linear(in, out));
    torch::nn::init::kaiming_uniform_(layer->weight);
    layers_.emplace_back([layer, dropout](const at::Tensor& x) mutable {
        return at::dropout(layer(x.flatten(1)).relu_(), dropout, layer->is_training());
    });
}

int Network::add_lenet(int side) {
    constexpr int last_width = 50;
    for (const auto& [in, out] : {std::pair{Raster::channels, 20}, std::pair{20, last_width}}) {
        add_convolution({in, out, 5}, lenet_stage);
        side = side_after(side_after(side, 5, 1), 2, 2);
    }
    layers_.emplace_back([](const at::Tensor& x) { return x.narrow(1, 0, last_width); });
    add_hidden_layer(last_width * side * side, 500, 0);
    return 500;
}

int Network::add_alexnet(int side) {
    using Options = torch::nn::Conv2dOptions;
    side = side_after(side, 11, 4);
    const auto add_pooling = [&] {
        layers_.emplace_back([](const at::Tensor& x) { return pooled(x, 3); });
        side = side_after(side, 3, 2);
    };
    for (const Options& options :
         {Options(Raster::channels, 96, 11).stride(4), Options(96, 256, 5).padding(2).groups(2)}) {
        add_convolution(options, convolve_and_rectify);
        layers_.emplace_back(local_response_norm);
        add_pooling();
    }
    for (const auto& [in, out, groups] : {std::array{256, 384, 1}, {384, 384, 2}, {384, 256, 2}}) {
        add_convolution(Options(in, out, 3).padding(1).groups(groups), convolve_and_rectify);
    }
    add_pooling();
    add_hidden_layer(256 * side * side, 4096, 0.5);
    add_hidden_layer(4096, 4096, 0.5);
    return 4096;
}

at::Tensor Network::forward(const at::Tensor& pictures, const at::Tensor& diameters_mm) {
    at::Tensor x = pictures;
    for (const auto& layer : layers_) {
        x = layer(x);
    }
    x = x.movedim(1, -1).flatten(1);
    // Scaled up, since this one input must be heard among many.
    return head_(with_diameter_ ? at::cat({x, 4 * (diameters_mm / typical_diameter_mm).log().unsqueeze(1)}, 1) : x);
}

nn::NamedTensors Network::loss(const nn::NamedTensors& batch) {
    return {{"cross_entropy",
             at::cross_entropy_loss(forward(batch.at("pictures"), batch.at("diameters_mm")), batch.at("labels"))}};
}

}  // namespace nodulekit::classifier
