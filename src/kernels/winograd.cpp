#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "kernels/product.h"
#include "kernels/sharing.h"
#include "kernels/transforms.h"
#include "nodulekit/base/parallel.h"

// Tiles are transformed a block at a time. Each point of the transformed tiles then takes one matrix product, of tiles
// by channels.
namespace nodulekit::kernels {
namespace {

constexpr Size tile_side = 4;

template <bool Planar>
constexpr Size points = Planar ? 36 : 216;

Size tiles_along(Size cells) { return (cells + tile_side - 1) / tile_side; }

/// Where each cell of a tile lies in maps of `channels`; negative outside them. A `Side` of 6 includes the tile's
/// border.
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
    const auto along = [](Size first, Size cells, Size step) {
        constexpr Size outside = std::numeric_limits<Size>::min() / 4;
        std::array<Size, Side> offsets;
        for (Size at = first; Size& offset : offsets) {
            offset = at >= 0 && at < cells ? at * step : outside;
            ++at;
        }
        return offsets;
    };
    const Size plane = extent.height * extent.width * channels;
    const auto zs = along(front, extent.depth, plane);
    const auto ys = along(top, extent.height, extent.width * channels);
    const auto xs = along(left, extent.width, channels);
    std::array<Size, (Planar ? 1 : Side) * Side * Side> places;
    auto next = places.begin();
    for (const Size z : std::span(zs).first(Planar ? 1 : Side)) {
        for (const Size y : ys) {
            next = std::transform(xs.begin(), xs.end(), next,
                                  [row = sample * extent.depth * plane + z + y](Size x) { return row + x; });
        }
    }
    return places;
}

/// `place_of` a channel is its place in each point's matrix.
template <bool Planar, Size Side, class Along, class PlaceOf>
void transform_tile(const Along& along, const Extent& extent, Size tile, const float* maps, Size channels,
                    const Matrices& into, const PlaceOf& place_of) {
    const auto places = places_of<Planar, Side>(extent, tile, channels);
    for_registers(channels, [&]<class V>(V /*kind*/, Size channel) {
        transform<Planar, Side>(
            along,
            [from = maps + channel, at = places.data(), ahead = tile_side * channels](Size i) {
                if (at[i] < 0) {
                    return V{};
                }
                __builtin_prefetch(from + at[i] + ahead, 0, 2);  // For the next tile.
                return load<V>(from + at[i]);
            },
            [to = into[0] + place_of(channel), step = into.step()](Size i, V v) { store(to + i * step, v); });
    });
}

/// Enough to pay for streaming the weights once, and few enough for the block to stay in the cache.
Size block_tiles(const Filter& filter) {
    return std::clamp<Size>(std::min(filter.in, filter.out) / 2, 24, 192) * (filter.planar ? 2 : 1);
}

/// Tiles that are taken `block` at a time.
struct TileRange {
    Size begin;
    Size end;
    Size block;
};

/// Threads that work on one block wait for each other and pass its cache lines about. So each gets ranges of its own,
/// up to `most_each`, unless those would be too short to pay for the weights; then all work on the one range.
std::vector<TileRange> share_tiles(const Filter& filter, const Extent& extent, Size block, Size most_each) {
    const Size tiles = tile_count(extent, filter.planar);
    const Size threads = thread_count();
    const Size count =
        tiles * 2 < threads * block ? 1 : threads * std::clamp<Size>(tiles / threads / block / 2, 1, most_each);
    std::vector<TileRange> ranges;
    for (Size i = 0; i < count; ++i) {
        const Size begin = tiles * i / count;
        const Size own = tiles * (i + 1) / count - begin;
        const Size blocks = (own + block - 1) / block;
        ranges.push_back({begin, begin + own, ((own + blocks - 1) / blocks + 5) / 6 * 6});
    }
    return ranges;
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
            for_registers(filter.out, [&]<class V>(V /*kind*/, Size channel) {
                transform<Planar, 6>(
                    to_output,
                    [from = products[0] + row * filter.out + channel, step = products.step()](Size point) {
                        return load<V>(from + point * step);
                    },
                    [=, at = places.data()](Size i, V value) {
                        if (at[i] >= 0) {
                            store(output + at[i] + channel, finish(value, steps, at[i] + channel, channel));
                        }
                    });
            });
        });
    }
}

template <bool Planar>
void sum_tiles(const Filter& filter, const Extent& extent, const TileRange& range, const float* input,
               const float* output_gradient, float* gradient) {
    const Size tiles = range.end;
    const Size block = range.block;
    const Matrices inputs(points<Planar>, block * filter.in);
    const Matrices outputs(points<Planar>, block * filter.out);
    const Matrices sums(points<Planar>, filter.out * filter.in);
    for (Size first = range.begin; first < tiles; first += block) {
        const Panels panels{std::min(block, tiles - first), filter.in};
        parallel_for(static_cast<int>(panels.rows), [&](int row) {
            transform_tile<Planar, 6>(from_input, extent, first + row, input, filter.in, inputs,
                                      [&](Size channel) { return panels.place(row, channel); });
            transform_tile<Planar, tile_side>(from_output, extent, first + row, output_gradient, filter.out, outputs,
                                              [&](Size channel) { return row * filter.out + channel; });
        });
        for_points<Planar>([&](Size point) {
            multiply({outputs[point], filter.out, 1, filter.out}, inputs[point], panels, sums[point],
                     first > range.begin);
        });
    }
    parallel_for(static_cast<int>(filter.out), [&](int row) {
        for_registers(filter.in, [&]<class V>(V /*kind*/, Size channel) {
            transform<Planar, 6>(
                to_weights,
                [from = sums[0] + row * filter.in + channel, step = sums.step()](Size point) {
                    return load<V>(from + point * step);
                },
                [to = gradient + row * filter.taps() * filter.in + channel, step = filter.in](Size tap, V value) {
                    store(to + tap * step, value);
                });
        });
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
    const std::vector<TileRange> ranges = share_tiles(filter, extent, block_tiles(filter), 8);
    parallel_for(ranges.size(), [&](std::size_t i) {
        (filter.planar ? convolve_tiles<true> : convolve_tiles<false>)(filter, extent, ranges[i], input, transformed,
                                                                       steps, output);
    });
}

void weight_gradient(const Filter& filter, const Extent& extent, const float* input, const float* output_gradient,
                     float* gradient) {
    // The sums are written as well as read, so their blocks are larger.
    const std::vector<TileRange> ranges = share_tiles(
        filter, extent, std::clamp<Size>(filter.in * filter.out / 128, 48, 384) * (filter.planar ? 2 : 1), 1);
    sum_parts(std::ssize(ranges), filter.out * filter.taps() * filter.in, gradient, [&](Size part, float* sums) {
        (filter.planar ? sum_tiles<true> : sum_tiles<false>)(filter, extent, ranges[static_cast<std::size_t>(part)],
                                                             input, output_gradient, sums);
    });
}

}  // namespace nodulekit::kernels
