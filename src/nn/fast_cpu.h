#pragma once

#include "kernels/kernels.h"
#include "nn/torch.h"

/// What decides whether a tensor can go to the `kernels` module, and hands it over.
namespace nodulekit::nn {

/// `axis` is that of the channels that must fill whole registers.
inline bool suits_kernels(const at::Tensor& maps, int axis = 1) {
#ifdef __x86_64__
    static const bool usable = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                               std::getenv("NODULEKIT_PLAIN_LAYERS") == nullptr;
#else
    constexpr bool usable = false;
#endif
    return usable && maps.is_cpu() && maps.scalar_type() == at::kFloat && maps.numel() > 0 &&
           maps.size(axis) % kernels::lane_count == 0;
}

/// Null for an undefined tensor.
inline float* floats(const at::Tensor& tensor) { return tensor.defined() ? tensor.data_ptr<float>() : nullptr; }

inline at::Tensor channels_last(const at::Tensor& maps) {
    return maps.defined() ? maps.contiguous(at::MemoryFormat::ChannelsLast3d) : maps;
}

inline kernels::Extent extent_of(const at::Tensor& x) { return {x.size(0), x.size(2), x.size(3), x.size(4)}; }

inline at::Tensor empty_maps(const kernels::Extent& extent, std::int64_t channels) {
    return at::empty({extent.samples, channels, extent.depth, extent.height, extent.width}, at::TensorOptions(),
                     at::MemoryFormat::ChannelsLast3d);
}

}  // namespace nodulekit::nn
