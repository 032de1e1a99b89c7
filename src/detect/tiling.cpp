#include "nodulekit/detect/tiling.h"

#include "nodulekit/base/error.h"
#include "nodulekit/geometry/morphology.h"

namespace nodulekit {

std::vector<Tile> plan_tiles(const Index& size, double max_tile_voxels, int halo, int stride) {
    Index counts{1, 1, 1};
    const auto core_of = [&](int axis, int count) { return (size[axis] / stride + count - 1) / count * stride; };
    const auto input_of = [&](int axis) {
        return std::min(size[axis], core_of(axis, counts[axis]) + std::min(counts[axis] - 1, 2) * halo);
    };
    while (static_cast<double>(input_of(0)) * input_of(1) * input_of(2) > max_tile_voxels) {
        const int longest = std::ranges::max({2, 1, 0}, {}, [&](int axis) { return core_of(axis, counts[axis]); });
        if (core_of(longest, counts[longest]) <= std::max(halo, stride)) {
            break;
        }
        ++counts[longest];
    }

    std::vector<Tile> tiles;
    Box{{}, counts}.for_each([&](const Index& position) {
        Tile tile;
        for (int axis = 0; axis < 3; ++axis) {
            const int core = core_of(axis, counts[axis]);
            tile.core.begin[axis] = position[axis] * core;
            tile.core.end[axis] = std::min(size[axis], tile.core.begin[axis] + core);
            tile.input.begin[axis] = std::max(0, tile.core.begin[axis] - halo);
            tile.input.end[axis] = std::min(size[axis], tile.core.end[axis] + halo);
        }
        if (!tile.core.empty()) {
            tiles.push_back(tile);
        }
    });
    return tiles;
}

Grid search_grid(const Case& scan, double spacing_mm, int stride) {
    const Box region = bounding_box(scan.lungs);
    if (region.empty()) {
        throw Error("its lung labels are empty; prepare it again");
    }
    const Grid lattice = Grid::aligned({1, 1, 1}, scan.hu.grid().origin(), {spacing_mm, spacing_mm, spacing_mm});
    const VoxelPoint low = lattice.to_voxel(scan.lungs.grid().to_world(region.begin));
    const VoxelPoint high = lattice.to_voxel(scan.lungs.grid().to_world(region.end - Index{1, 1, 1}));
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
        box.begin[axis] = stride * static_cast<int>(std::floor((low[axis] + 1e-3) / stride));
        box.end[axis] = stride * static_cast<int>(std::floor((high[axis] + 1e-3) / stride) + 1);
    }
    checked_size(box.size().x, box.size().y, box.size().z);
    return lattice.region(box);
}

}  // namespace nodulekit
