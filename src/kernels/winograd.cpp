#include <algorithm>

#include "kernels/product.h"
#include "kernels/transforms.h"
#include "nodulekit/base/parallel.h"

// Tiles are transformed a block at a time. Each point of the transformed tiles then takes one matrix product, of tiles
// by channels. Threads share out tiles or points, never a sum, so their number changes no result.
namespace nodulekit::kernels {
namespace {

constexpr Size tile_side = 4;

template <bool Planar>
constexpr Size points = Planar ? 36 : 216;

Size tiles_along(Size cells) { return (cells + tile_side - 1) / tile_side; }

/// Where each cell of a tile lies in maps of `channels`; -1 outside them. A `Side` of 6 includes the tile's border.
template <bool Planar, Size Side>
auto places_of(const Extent& extent, Size tile, Size channels) {
    constexpr Size border = (Side - tile_side) / 2;
    const Size across = tiles_along(extent.width);
    const Size down = tiles_along(extent.height);
    const Size deep = Planar ? extent.depth : tiles_along(extent.depth);
    const Size left = tile % across * tile_side - border;
    const Size top = tile / across % down * tile_side - border;
    const Size layer = tile / across / down % deep;
    const Size front = Planar ? layer : layer * tile_side - border;
    const Size sample = tile / across / down / deep;
    std::array<Size, (Planar ? 1 : Side) * Side * Side> places;
    auto next = places.begin();
    for (Size z = front; next != places.end(); ++z) {
        for (Size y = top; y < top + Side; ++y) {
            const bool row_inside = z >= 0 && z < extent.depth && y >= 0 && y < extent.height;
            const Size row = ((sample * extent.depth + z) * extent.height + y) * extent.width;
            for (Size x = left; x < left + Side; ++x) {
                *next++ = row_inside && x >= 0 && x < extent.width ? (row + x) * channels : -1;
            }
        }
    }
    return places;
}

/// `place_of` a channel is its place in each point's matrix.
template <bool Planar, Size Side, class Along, class PlaceOf>
void transform_tile(const Along& along, const Extent& extent, Size tile, const float* maps, Size channels,
                    const Matrices& into, const PlaceOf& place_of) {
    const auto places = places_of<Planar, Side>(extent, tile, channels);
    for (Size channel = 0; channel < channels; channel += lane_count) {
        transform<Planar, Side>(
            along,
            [from = maps + channel, at = places.data()](Size i) { return at[i] < 0 ? Lanes{} : load(from + at[i]); },
            [to = into[0] + place_of(channel), step = into.step()](Size i, Lanes v) { store(to + i * step, v); });
    }
}

/// Enough to pay for streaming the weights once, and few enough for the block to stay in the cache.
Size block_tiles(const Filter& filter, Size tiles, Size threads) {
    const Size wanted =
        std::max<Size>(std::clamp<Size>(std::min(filter.in, filter.out) * 3 / 4, 12, 192), 6 * threads) *
        (filter.planar ? 2 : 1);
    const Size blocks = (tiles + wanted - 1) / wanted;
    return ((tiles + blocks - 1) / blocks + 5) / 6 * 6;
}

/// A few points to a task, since one product can take less time than handing it out.
template <bool Planar, class Work>
void for_points(const Work& work) {
    constexpr Size per_task = Planar ? 2 : 6;
    parallel_for(static_cast<int>(points<Planar> / per_task), [&](int task) {
        for (Size point = task * per_task; point < (task + 1) * per_task; ++point) {
            work(point);
        }
    });
}

/// `get(row, tap, column)` gives the weights of eight columns.
template <bool Planar, class Get>
void transform_filter(const Panels& panels, float* transformed, const Get& get) {
    parallel_for(static_cast<int>((panels.columns + panel_width - 1) / panel_width), [&](int panel) {
        const Size end = std::min(panels.columns, (panel + 1) * panel_width);
        const Size step = panels.rows * panels.columns;
        // Straight into place, a row at a time, the points would evict each other from the cache.
        constexpr Size rows_at_once = lane_count;
        const Matrices staged(points<Planar>, rows_at_once * panel_width);
        const Size width = end - panel * panel_width;
        for (Size first = 0; first < panels.rows; first += rows_at_once) {
            for (Size i = 0; i < rows_at_once * width; i += lane_count) {
                const Size row = first + i / width;
                const Size column = panel * panel_width + i % width;
                transform<Planar, 3>(
                    from_weights, [&](Size tap) { return get(row, tap, column); },
                    [to = staged[0] + i, gap = staged.step()](Size point, Lanes v) { store(to + point * gap, v); });
            }
            for (Size point = 0; point < points<Planar>; ++point) {
                std::copy_n(staged[point], rows_at_once * width,
                            transformed + point * step + panels.place(first, panel * panel_width));
            }
        }
    });
}

struct TileRange {
    Size begin;
    Size end;
    Size block;
};

template <bool Planar>
void convolve_tiles(const Filter& filter, const Extent& extent, const TileRange& range, const float* input,
                    const float* transformed, const Finish& steps, float* output) {
    const Size tiles = range.end;
    const Size block = range.block;
    const Matrices inputs(points<Planar>, block * filter.in);
    const Matrices products(points<Planar>, block * filter.out);
    for (Size first = range.begin; first < tiles; first += block) {
        const Size count = std::min(block, tiles - first);
        const Size even_count = count + count % 2;  // The spare row repeats the last tile.
        parallel_for(static_cast<int>(even_count), [&](int row) {
            transform_tile<Planar, 6>(from_input, extent, std::min(first + row, tiles - 1), input, filter.in, inputs,
                                      [&](Size channel) { return row * filter.in + channel; });
        });
        for_points<Planar>([&](Size point) {
            multiply({inputs[point], even_count, filter.in, 1}, transformed + point * filter.in * filter.out,
                     {filter.in, filter.out}, products[point], false);
        });
        parallel_for(static_cast<int>(count), [&](int row) {
            const auto places = places_of<Planar, tile_side>(extent, first + row, filter.out);
            for (Size channel = 0; channel < filter.out; channel += lane_count) {
                transform<Planar, 6>(
                    to_output,
                    [from = products[0] + row * filter.out + channel, step = products.step()](Size point) {
                        return load(from + point * step);
                    },
                    [=, at = places.data()](Size i, Lanes value) {
                        if (at[i] >= 0) {
                            store(output + at[i] + channel, finish(value, steps, at[i] + channel, channel));
                        }
                    });
            }
        });
    }
}

template <bool Planar>
void sum_tiles(const Filter& filter, const Extent& extent, const float* input, const float* output_gradient,
               float* gradient) {
    const Size tiles = tile_count(extent, Planar);
    const Size block = 2 * block_tiles(filter, tiles, thread_count());  // The sums are written as well as read.
    const Matrices inputs(points<Planar>, std::min(block, tiles) * filter.in);
    const Matrices outputs(points<Planar>, std::min(block, tiles) * filter.out);
    const Matrices sums(points<Planar>, filter.out * filter.in);
    for (Size first = 0; first < tiles; first += block) {
        const Panels panels{std::min(block, tiles - first), filter.in};
        parallel_for(static_cast<int>(panels.rows), [&](int row) {
            transform_tile<Planar, 6>(from_input, extent, first + row, input, filter.in, inputs,
                                      [&](Size channel) { return panels.place(row, channel); });
            transform_tile<Planar, tile_side>(from_output, extent, first + row, output_gradient, filter.out, outputs,
                                              [&](Size channel) { return row * filter.out + channel; });
        });
        for_points<Planar>([&](Size point) {
            multiply({outputs[point], filter.out, 1, filter.out}, inputs[point], panels, sums[point], first > 0);
        });
    }
    parallel_for(static_cast<int>(filter.out), [&](int row) {
        for (Size channel = 0; channel < filter.in; channel += lane_count) {
            transform<Planar, 6>(
                to_weights,
                [from = sums[0] + row * filter.in + channel, step = sums.step()](Size point) {
                    return load(from + point * step);
                },
                [to = gradient + row * filter.taps() * filter.in + channel, step = filter.in](Size tap, Lanes value) {
                    store(to + tap * step, value);
                });
        }
    });
}

template <class Get>
void transform_either(const Filter& filter, const Panels& panels, float* transformed, const Get& get) {
    (filter.planar ? transform_filter<true, Get> : transform_filter<false, Get>)(panels, transformed, get);
}

}  // namespace

Size tile_count(const Extent& extent, bool planar) {
    return extent.samples * (planar ? extent.depth : tiles_along(extent.depth)) * tiles_along(extent.height) *
           tiles_along(extent.width);
}

void transform_weights(const Filter& filter, const float* weights, float* transformed) {
    const Size step = filter.taps() * filter.in;
    transform_either(filter, {filter.in, filter.out}, transformed, [=](Size in, Size tap, Size out) {
        return load_spaced(weights + out * step + tap * filter.in + in, step);
    });
}

void transform_weights_backwards(const Filter& filter, const float* weights, float* transformed) {
    transform_either(filter, {filter.out, filter.in}, transformed, [=](Size out, Size tap, Size in) {
        return load(weights + ((out + 1) * filter.taps() - 1 - tap) * filter.in + in);
    });
}

void convolve(const Filter& filter, const Extent& extent, const float* input, const float* transformed,
              const Finish& steps, float* output) {
    const auto work = filter.planar ? convolve_tiles<true> : convolve_tiles<false>;
    const Size tiles = tile_count(extent, filter.planar);
    const Size block = block_tiles(filter, tiles, 1);
    const Size blocks = (tiles + block - 1) / block;
    constexpr Size tasks_per_thread = 8;
    if (blocks < tasks_per_thread * thread_count()) {
        work(filter, extent, {0, tiles, block_tiles(filter, tiles, thread_count())}, input, transformed, steps, output);
        return;
    }
    // With this many blocks each thread takes whole ones, and so never waits for another.
    const Size per_task = blocks / tasks_per_thread / thread_count() * block;
    parallel_for(static_cast<int>((tiles + per_task - 1) / per_task), [&](int task) {
        work(filter, extent, {task * per_task, std::min(tiles, (task + 1) * per_task), block}, input, transformed,
             steps, output);
    });
}

void weight_gradient(const Filter& filter, const Extent& extent, const float* input, const float* output_gradient,
                     float* gradient) {
    (filter.planar ? sum_tiles<true> : sum_tiles<false>)(filter, extent, input, output_gradient, gradient);
}

}  // namespace nodulekit::kernels
