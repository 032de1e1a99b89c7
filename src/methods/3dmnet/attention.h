#pragma once

#include "nn/blocks.h"

namespace nodulekit::multi_attention {

/// A branch, by the axes of [N, C, D, H, W] whose places attend to each other. The other axes hold a place's features.
struct Branch {
    const char* name;
    /// The switch under `attention.` that it belongs to.
    const char* kind;
    std::vector<std::int64_t> axes;
};

const std::vector<Branch>& all_branches();

/// softmax(Q K') V, in the shape of `value`.
at::Tensor attend(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                  const std::vector<std::int64_t>& axes);

struct AttentionSettings {
    explicit AttentionSettings(Config& config);

    std::vector<Branch> branches;
    double dropout;
};

class MultiAttentionImpl : public torch::nn::Module {
public:
    MultiAttentionImpl(int channels, const AttentionSettings& settings);

    at::Tensor forward(const at::Tensor& x);

private:
    AttentionSettings settings_;
    nn::ConvBlock query_;
    nn::ConvBlock key_;
    nn::ConvBlock value_;
    at::Tensor scales_;
    std::vector<nn::ConvBlock> after_;
    nn::ConvBlock merge_;
};
TORCH_MODULE(MultiAttention);

}  // namespace nodulekit::multi_attention
