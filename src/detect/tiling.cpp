#include "nodulekit/detect/tiling.h"

#include "nodulekit/base/error.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/geometry/morphology.h"

namespace nodulekit {

void Tile::trim(int halo, int stride, int smallest) {
    for (int axis = 0; axis < 3; ++axis) {
        const int needed = std::max(smallest, core.size()[axis] + 2 * halo);
        const int spare = std::max(0, input.size()[axis] - needed) / stride * stride;
        input.begin[axis] += spare / 2;
        input.end[axis] -= spare - spare / 2;
    }
}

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

std::vector<Tile> plan_equal_tiles(const Case& scan, const Grid& grid, const Index& size, int halo) {
    const Mask lungs = lung_labels_on(scan, grid);
    // Each slab, and each of its rows, starts where its own part of the lungs does, which saves tiles at the rim.
    std::vector<Box> parts{bounding_box(lungs)};
    for (const int axis : {2, 1, 0}) {
        const int core = size[axis] == 1 || size[axis] >= grid.size()[axis] ? size[axis] : size[axis] - 2 * halo;
        std::vector<Box> finer;
        for (const Box& part : parts) {
            for (int begin = part.begin[axis]; begin < part.end[axis]; begin += core) {
                Box piece = part;
                piece.begin[axis] = begin;
                piece.end[axis] = std::min(begin + core, part.end[axis]);
                if (const Box filled = bounding_box(lungs, piece); !filled.empty()) {
                    finer.push_back(filled);
                }
            }
        }
        parts = std::move(finer);
    }
    std::vector<Tile> tiles;
    for (const Box& part : parts) {
        const Index spare = size - part.size();
        const Index begin = part.begin - Index{spare.x / 2, spare.y / 2, spare.z / 2};
        tiles.push_back({{begin, begin + size}, part});
    }
    return tiles;
}

Grid slice_grid(const Case& scan, double spacing_mm, double max_gap_mm, int stride) {
    const Grid& own = scan.hu.grid();
    const Grid plane = search_grid(scan, spacing_mm, stride);
    const int step = std::max(1, static_cast<int>(max_gap_mm / own.spacing_mm().z + 1e-3));
    const auto slice_at = [&](int z) {
        return std::clamp(own.to_index(plane.to_world(Index{0, 0, z})).z, 0, own.size().z - 1);
    };
    const int first = slice_at(0) / step * step;
    return Grid::aligned({plane.size().x, plane.size().y, (slice_at(plane.size().z - 1) - first) / step + 1},
                         {plane.origin().x, plane.origin().y, own.to_world(Index{0, 0, first}).z},
                         {spacing_mm, spacing_mm, step * own.spacing_mm().z});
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
