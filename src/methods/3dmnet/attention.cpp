#include "methods/3dmnet/attention.h"

#include <numeric>

#include "nodulekit/base/error.h"

namespace nodulekit::multi_attention {
namespace {

/// Small, so that the module starts near the identity, and not 0, so that Q, K and V learn from the first step.
constexpr double initial_scale = 0.1;

}  // namespace

const std::vector<Branch>& all_branches() {
    static const std::vector<Branch> branches{{"dh", "spatial", {2, 3}},
                                              {"dw", "spatial", {2, 4}},
                                              {"hw", "spatial", {3, 4}},
                                              {"dhw", "global", {2, 3, 4}},
                                              {"c", "channel", {1}}};
    return branches;
}

at::Tensor attend(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                  const std::vector<std::int64_t>& axes) {
    std::vector<std::int64_t> front(axes.size());
    std::ranges::iota(front, 1);
    // In fp32: these products are unscaled, and too large for bf16 to tell apart.
    const auto by_place = [&](const at::Tensor& maps) {
        return maps.movedim(axes, front).flatten(1, front.back()).flatten(2).to(at::kFloat);
    };
    const at::Tensor mixed = by_place(query).bmm(by_place(key).transpose(1, 2)).softmax(2).bmm(by_place(value));
    return mixed.view(value.movedim(axes, front).sizes()).movedim(front, axes).to(value.scalar_type());
}

AttentionSettings::AttentionSettings(Config& config) : dropout(config.number("attention.dropout", 0.1, {0, 0.9})) {
    std::ranges::copy_if(all_branches(), std::back_inserter(branches), [&](const Branch& branch) {
        return config.flag(std::format("attention.{}", branch.kind), true);
    });
    if (branches.empty()) {
        throw UsageError("every kind of attention is off; the network without any is configs/rpn.toml");
    }
}

MultiAttentionImpl::MultiAttentionImpl(int channels, const AttentionSettings& settings)
    : settings_(settings),
      query_(register_module("query", nn::ConvBlock(channels, channels, 1))),
      key_(register_module("key", nn::ConvBlock(channels, channels, 1))),
      value_(register_module("value", nn::ConvBlock(channels, channels, 1))),
      scales_(register_parameter("scales", torch::full({std::ssize(settings.branches)}, initial_scale))),
      merge_(register_module("merge", nn::ConvBlock(nn::plain_pointwise(channels, channels)))) {
    for (const Branch& branch : settings.branches) {
        after_.emplace_back(register_module(branch.name, nn::ConvBlock(channels, channels)));
    }
}

at::Tensor MultiAttentionImpl::forward(const at::Tensor& x) {
    const at::Tensor query = query_(x);
    const at::Tensor key = key_(x);
    const at::Tensor value = value_(x);
    at::Tensor sum = at::zeros_like(x);
    for (std::size_t i = 0; i < after_.size(); ++i) {
        sum = sum + after_[i](x + scales_[static_cast<std::int64_t>(i)] *
                                      attend(query, key, value, settings_.branches[i].axes));
    }
    return merge_(at::feature_dropout(sum, settings_.dropout, is_training()));
}

}  // namespace nodulekit::multi_attention
