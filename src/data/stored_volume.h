#pragma once

#include "data/json_types.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/tensor_file.h"

/// Aligned volumes in a safetensors file: the voxels as a z-y-x array, and the grid in the file's JSON header.
namespace nodulekit {

template <class T>
constexpr ElementType element_type = sizeof(T) == 1 ? ElementType::u8 : ElementType::i16;

template <class T>
void put_volume(const std::string& name, const Volume<T>& volume, TensorFile& file, Json& header) {
    const Index size = volume.size();
    file.tensors[name] = {element_type<T>, {size.z, size.y, size.x}, volume.storage()};
    header["grids"][name] = {{"origin_mm", volume.grid().origin()}, {"spacing_mm", volume.grid().spacing_mm()}};
}

template <class T>
Volume<T> get_volume(const std::string& name, const TensorFile& file, const Json& header) {
    const auto found = file.tensors.find(name);
    if (found == file.tensors.end() || found->second.type != element_type<T> || found->second.shape.size() != 3) {
        throw Error("its '{}' array is missing or of the wrong kind", name);
    }
    const auto extent = [&](std::size_t axis) { return static_cast<double>(found->second.shape[axis]); };
    const Index size = checked_size(extent(2), extent(1), extent(0));
    const Json& grid = header.at("grids").at(name);
    const Vector spacing_mm = grid.at("spacing_mm");
    for (int axis = 0; axis < 3; ++axis) {
        if (spacing_mm[axis] < min_spacing_mm || spacing_mm[axis] * size[axis] > max_extent_mm) {
            throw Error("the spacing of its '{}' array is impossible", name);
        }
    }
    return {Grid::aligned(size, grid.at("origin_mm"), spacing_mm), found->second.data};
}

}  // namespace nodulekit
