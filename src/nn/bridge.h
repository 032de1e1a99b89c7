#pragma once

#include "nn/torch.h"
#include "nodulekit/base/tensor_file.h"
#include "nodulekit/geometry/volume.h"

/// The one place where x-y-z volumes and z-y-x tensors meet.
namespace nodulekit::nn {

/// HU are clipped to `low`..`high`, which become -1..1.
struct Window {
    float low;
    float high;
};

/// Room for `count` volumes, as [N, block^3, D/block, H/block, W/block] with the channels last in memory. Folding each
/// block of voxels into channels keeps a first convolution from being bound by memory.
at::Tensor empty_volumes(std::int64_t count, const Index& size, int block, at::ScalarType precision);

/// Fills one sample of `empty_volumes`. Defined for int16 and float.
template <class T>
void put_volume(const Volume<T>& hu, const Window& window, const at::Tensor& volumes, std::int64_t sample);

/// Undoes the folding of 2 x 2 x 2 blocks: [N, D, H, W, 8] becomes [N, 2D, 2H, 2W, 1].
at::Tensor unfold_blocks(const at::Tensor& cells);

template <class Record>
constexpr std::int64_t field_count = sizeof(Record) / sizeof(std::uint32_t);

/// Records of floats, one for each cell in a Volume's order, as [N, D, H, W, fields].
template <class Record>
at::Tensor empty_records(std::int64_t count, const Index& size) {
    return at::empty({count, size.z, size.y, size.x, field_count<Record>});
}

/// One sample of [N, D, H, W, fields] fp32 on the CPU, as a volume that shares its memory.
template <class Record>
Volume<Record> view_records(const at::Tensor& records, std::int64_t sample, const Grid& grid) {
    const Index size = grid.size();
    TORCH_CHECK(records.is_contiguous() &&
                records[sample].sizes().equals({size.z, size.y, size.x, field_count<Record>}));
    return {grid, std::shared_ptr<void>(std::make_shared<at::Tensor>(records), records[sample].data_ptr<float>())};
}

/// Records of floats along the last axis of a contiguous fp32 tensor on the CPU, in its own memory.
template <class Record>
std::span<Record> records_in(const at::Tensor& records) {
    TORCH_CHECK(records.is_contiguous() && records.is_cpu() && records.scalar_type() == at::kFloat);
    return {static_cast<Record*>(records.data_ptr()), static_cast<std::size_t>(records.numel() / field_count<Record>)};
}

/// As [records, fields].
template <class Record>
at::Tensor to_records(const std::vector<Record>& records) {
    at::Tensor tensor = at::empty({std::ssize(records), field_count<Record>});
    std::ranges::copy(records, records_in<Record>(tensor).begin());
    return tensor;
}

/// A volume's slices as [D, 1, H, W], in its own memory.
inline at::Tensor view_slices(const Volume<float>& volume) {
    return at::from_blob(volume.storage().get(), {volume.size().z, 1, volume.size().y, volume.size().x});
}

/// Of the last three axes.
inline Index size_of(const at::Tensor& maps) {
    return {static_cast<int>(maps.size(-1)), static_cast<int>(maps.size(-2)), static_cast<int>(maps.size(-3))};
}

inline at::Tensor part_of(const at::Tensor& maps, const Box& box) {
    return maps.slice(-1, box.begin.x, box.end.x).slice(-2, box.begin.y, box.end.y).slice(-3, box.begin.z, box.end.z);
}

using NamedTensors = std::map<std::string, at::Tensor>;

/// Parameters and buffers.
NamedTensors state_of(const torch::nn::Module& module);

/// Copies, so that training can go on while they are kept.
StoredTensors to_stored(const NamedTensors& tensors);

/// Refuses missing, surplus, misshapen and non-finite tensors.
void copy_from_stored(const StoredTensors& stored, const NamedTensors& into);

}  // namespace nodulekit::nn
