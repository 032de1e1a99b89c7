#include "nn/bridge.h"

#include <bit>

#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::nn {
namespace {

/// `Bits` holds a float's 32 bits, or the upper 16 of them, which is bf16.
template <class Bits, int Block, class T>
void fold_blocks(const Volume<T>& hu, const Window& window, Bits* out) {
    const Index cells{hu.size().x / Block, hu.size().y / Block, hu.size().z / Block};
    const float scale = 2 / (window.high - window.low);
    constexpr std::ptrdiff_t channels = std::ptrdiff_t{Block} * Block * Block;
    constexpr std::uint32_t dropped_bits = 32 - 8 * sizeof(Bits);
    parallel_for(cells.z, [&](int z) {
        std::vector<Bits> line(static_cast<std::size_t>(hu.size().x));
        for (int y = 0; y < cells.y; ++y) {
            Bits* row = out + (std::ptrdiff_t{z} * cells.y + y) * cells.x * channels;
            for (int within = 0; within < Block * Block; ++within) {
                const T* in = hu.row(y * Block + within % Block, z * Block + within / Block);
                std::transform(in, in + line.size(), line.begin(), [=](T value) {
                    const float clipped = std::min(std::max(static_cast<float>(value), window.low), window.high);
                    const auto bits = std::bit_cast<std::uint32_t>((clipped - window.low) * scale - 1);
                    return static_cast<Bits>((bits + ((1U << dropped_bits) >> 1)) >> dropped_bits);
                });
                for (std::ptrdiff_t x = 0; x < cells.x; ++x) {
                    std::copy_n(line.data() + x * Block, Block, row + x * channels + std::ptrdiff_t{within} * Block);
                }
            }
        }
    });
}

template <class Bits, class T>
void fold(const Volume<T>& hu, const Window& window, const at::Tensor& sample) {
    TORCH_CHECK(std::cmp_equal(sample.numel(), hu.grid().voxel_count()));
    auto* out = static_cast<Bits*>(sample.data_ptr());
    if (sample.size(0) == 1) {
        fold_blocks<Bits, 1>(hu, window, out);
    } else {
        fold_blocks<Bits, 2>(hu, window, out);
    }
}

ElementType stored_type(const at::Tensor& tensor) {
    return tensor.is_floating_point() ? ElementType::f32 : ElementType::i64;
}

}  // namespace

at::Tensor empty_volumes(std::int64_t count, const Index& size, int block, at::ScalarType precision) {
    TORCH_CHECK(block == 1 || block == 2);
    return at::empty({count, std::int64_t{block} * block * block, size.z / block, size.y / block, size.x / block},
                     at::TensorOptions(precision), at::MemoryFormat::ChannelsLast3d);
}

template <class T>
void put_volume(const Volume<T>& hu, const Window& window, const at::Tensor& volumes, std::int64_t sample) {
    if (volumes.scalar_type() == at::kBFloat16) {
        fold<std::uint16_t>(hu, window, volumes[sample]);
    } else {
        fold<std::uint32_t>(hu, window, volumes[sample]);
    }
}

template void put_volume(const CtVolume&, const Window&, const at::Tensor&, std::int64_t);
template void put_volume(const Volume<float>&, const Window&, const at::Tensor&, std::int64_t);

at::Tensor unfold_blocks(const at::Tensor& cells) {
    const at::IntArrayRef n = cells.sizes();
    return cells.reshape({n[0], n[1], n[2], n[3], 2, 2, 2})
        .permute({0, 1, 4, 2, 5, 3, 6})
        .reshape({n[0], 2 * n[1], 2 * n[2], 2 * n[3], 1});
}

NamedTensors state_of(const torch::nn::Module& module) {
    NamedTensors state;
    for (const auto& group : {module.named_parameters(), module.named_buffers()}) {
        for (const auto& item : group) {
            state[item.key()] = item.value().detach();
        }
    }
    return state;
}

StoredTensors to_stored(const NamedTensors& tensors) {
    StoredTensors stored;
    for (const auto& [name, tensor] : tensors) {
        const auto copy = std::make_shared<at::Tensor>(tensor.cpu().clone(at::MemoryFormat::Contiguous));
        stored[name] = {stored_type(tensor), tensor.sizes().vec(), std::shared_ptr<void>(copy, copy->data_ptr())};
    }
    return stored;
}

void copy_from_stored(const StoredTensors& stored, const NamedTensors& into) {
    for (const auto& entry : stored) {
        if (!into.contains(entry.first)) {
            throw Error("tensor {} does not belong to this network", entry.first);
        }
    }
    for (const auto& [name, tensor] : into) {
        const auto found = stored.find(name);
        if (found == stored.end()) {
            throw Error("tensor {} is missing", name);
        }
        const StoredTensor& source = found->second;
        if (source.type != stored_type(tensor) || !tensor.sizes().equals(source.shape)) {
            throw Error("tensor {} has shape {} or the wrong type; the network needs {} of {}", name,
                        c10::str(at::IntArrayRef(source.shape)), c10::str(tensor.sizes()),
                        c10::toString(tensor.scalar_type()));
        }
        const at::Tensor values = at::from_blob(source.data.get(), source.shape, tensor.scalar_type());
        if (!std::isfinite(values.sum().item<double>())) {
            throw Error("tensor {} holds values that are not finite", name);
        }
        tensor.copy_(values);
    }
}

}  // namespace nodulekit::nn
