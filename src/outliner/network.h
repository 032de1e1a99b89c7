#pragma once

#include "nn/blocks.h"
#include "nn/network.h"

namespace nodulekit::outliner {

constexpr nn::Window window{-1024, 500};
constexpr int folded_block = 2;
constexpr Index crop_size{32, 32, 32};

/// The voxel size at which a nodule is seen: it fills about half of the crop, unless it is tiny.
inline double spacing_for(double diameter_mm) { return std::max(0.55, diameter_mm / 15); }

struct Settings {
    explicit Settings(Config& config);

    int width;
    int batch;
    /// The share of examples that show a crop by itself, with its real surroundings, instead of transplanted.
    double alone_share;
    /// Synthetic balls for each real donor.
    double balls_per_donor;
};

struct Logits {
    /// [N, D, H, W, 1]
    at::Tensor inside;
    /// [N, 3], in the order of `Texture`.
    at::Tensor texture;
};

/// A small U-Net, with a texture classifier on its coarsest map.
class Network : public nn::Trainable {
public:
    explicit Network(const Settings& settings);

    Logits forward(const at::Tensor& volumes);
    [[nodiscard]] nn::NamedTensors make_batch(const Sampler& sampler, const nn::BatchKey& key,
                                              at::ScalarType precision) const override;
    nn::NamedTensors loss(const nn::NamedTensors& batch) override;

private:
    Settings settings_;
    nn::ConvStack fine_;
    nn::ConvStack middle_;
    nn::ConvStack coarse_;
    nn::ConvBlock lift_coarse_;
    nn::ConvBlock merge_middle_;
    nn::ConvBlock lift_middle_;
    nn::ConvBlock merge_fine_;
    torch::nn::Linear inside_;
    torch::nn::Linear texture_;
};

}  // namespace nodulekit::outliner
