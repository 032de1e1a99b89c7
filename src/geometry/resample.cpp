#include "nodulekit/geometry/resample.h"

#include <cstring>
#include <type_traits>
#include <vector>

#include "nodulekit/base/parallel.h"

namespace nodulekit {
namespace {

template <class Out>
Out convert(float value) {
    if constexpr (std::is_integral_v<Out>) {
        return rounded_hu(value);
    } else {
        return value;
    }
}

float mix(float a, float b, float weight) { return a + (b - a) * weight; }

/// The two voxels that a coordinate lies between.
struct Tap {
    int low;
    int high;
    float weight;
    bool inside;
};

Tap tap_at(float coordinate, int size) {
    const auto last = static_cast<float>(size - 1);
    const float clamped = std::min(std::max(coordinate, 0.0F), last);
    const int low = static_cast<int>(clamped);
    return {low, std::min(low + 1, size - 1), clamped - static_cast<float>(low),
            std::abs(coordinate - clamped) <= 0.5F};
}

bool share_axes(const Grid& source, const Grid& target) {
    for (int axis = 0; axis < 3; ++axis) {
        const Vector step = source.to_voxel_offset(target.step_mm(axis));
        if (step[axis] <= 0 || length(step) - step[axis] > 1e-12) {
            return false;
        }
    }
    return true;
}

std::vector<Tap> taps_along(int axis, const Grid& source, const Grid& target) {
    const double start = source.to_voxel(target.origin())[axis];
    const double step = source.to_voxel_offset(target.step_mm(axis))[axis];
    std::vector<Tap> taps;
    taps.reserve(static_cast<std::size_t>(target.size()[axis]));
    for (int i = 0; i < target.size()[axis]; ++i) {
        taps.push_back(tap_at(static_cast<float>(start + i * step), source.size()[axis]));
    }
    return taps;
}

/// With shared axes, four whole rows are blended at once, which vectorises, and only x is left to look up.
template <class Out, class In>
void resample_separably(const Volume<In>& source, Volume<Out>& result, Out outside) {
    const std::vector<Tap> xs = taps_along(0, source.grid(), result.grid());
    const std::vector<Tap> ys = taps_along(1, source.grid(), result.grid());
    const std::vector<Tap> zs = taps_along(2, source.grid(), result.grid());
    const int first = xs.front().low;
    const int last = xs.back().high;
    parallel_for(zs.size(), [&](std::size_t slice) {
        const Tap z = zs[slice];
        std::vector<float> buffer(static_cast<std::size_t>(source.size().x));
        float* blended = buffer.data();
        Out* out = result.row(0, static_cast<int>(slice));
        for (const Tap y : ys) {
            if (!y.inside || !z.inside) {
                out = std::fill_n(out, xs.size(), outside);
                continue;
            }
            const In* a = source.row(y.low, z.low);
            const In* b = source.row(y.high, z.low);
            const In* c = source.row(y.low, z.high);
            const In* d = source.row(y.high, z.high);
            for (int x = first; x <= last; ++x) {
                blended[x] = mix(mix(a[x], b[x], y.weight), mix(c[x], d[x], y.weight), z.weight);
            }
            for (const Tap& x : xs) {
                *out++ = x.inside ? convert<Out>(mix(blended[x.low], blended[x.high], x.weight)) : outside;
            }
        }
    });
}

/// For the part of a row that lies well inside the source. Without clamping, its positions and blending vectorise.
template <class Out, class In>
void resample_inner_row(const Volume<In>& source, const VoxelPoint& start, const Vector& step, std::span<Out> out) {
    constexpr std::size_t lanes = 16;
    const std::ptrdiff_t row = source.size().x;
    const std::ptrdiff_t slice = row * source.size().y;
    for (std::size_t first = 0; first < out.size(); first += lanes) {
        const std::size_t count = std::min(lanes, out.size() - first);
        std::array<std::array<int, lanes>, 3> low;
        std::array<std::array<float, lanes>, 3> weight;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const auto stride = static_cast<float>(step[static_cast<int>(axis)]);
            const auto from = static_cast<float>(start[static_cast<int>(axis)] +
                                                 static_cast<double>(first) * step[static_cast<int>(axis)]);
            for (std::size_t i = 0; i < lanes; ++i) {
                const float coordinate = from + static_cast<float>(static_cast<int>(i)) * stride;
                low[axis][i] = static_cast<int>(coordinate);
                weight[axis][i] = coordinate - static_cast<float>(low[axis][i]);
            }
        }
        std::array<std::array<std::array<In, 2>, lanes>, 4> pairs{};
        for (std::size_t i = 0; i < count; ++i) {
            const In* corner = source.voxels().data() + low[2][i] * slice + low[1][i] * row + low[0][i];
            std::memcpy(&pairs[0][i], corner, 2 * sizeof(In));
            std::memcpy(&pairs[1][i], corner + row, 2 * sizeof(In));
            std::memcpy(&pairs[2][i], corner + slice, 2 * sizeof(In));
            std::memcpy(&pairs[3][i], corner + slice + row, 2 * sizeof(In));
        }
        std::array<Out, lanes> values;
        for (std::size_t i = 0; i < lanes; ++i) {
            const auto along = [&](std::size_t pair) {
                return mix(pairs[pair][i][0], pairs[pair][i][1], weight[0][i]);
            };
            values[i] = convert<Out>(
                mix(mix(along(0), along(1), weight[1][i]), mix(along(2), along(3), weight[1][i]), weight[2][i]));
        }
        std::copy_n(values.begin(), count, &out[first]);
    }
}

/// The steps of a row, out of `count`, that lie at least `margin` inside the outermost voxels' centres.
std::pair<int, int> steps_inside(const Index& size, const VoxelPoint& start, const Vector& step, int count,
                                 double margin) {
    double first = 0;
    double last = count - 1;
    for (int axis = 0; axis < 3; ++axis) {
        const double low = margin - start[axis];
        const double high = size[axis] - 1 - margin - start[axis];
        if (low > high || (step[axis] == 0 && (low > 0 || high < 0))) {
            return {0, 0};
        }
        if (step[axis] != 0) {
            first = std::max(first, (step[axis] > 0 ? low : high) / step[axis]);
            last = std::min(last, (step[axis] > 0 ? high : low) / step[axis]);
        }
    }
    return first <= last ? std::pair{static_cast<int>(std::ceil(first)), static_cast<int>(last) + 1} : std::pair{0, 0};
}

template <class Out, class In>
Out clamped_sample(const Volume<In>& source, const VoxelPoint& point, Out outside) {
    const Tap x = tap_at(static_cast<float>(point.x), source.size().x);
    const Tap y = tap_at(static_cast<float>(point.y), source.size().y);
    const Tap z = tap_at(static_cast<float>(point.z), source.size().z);
    const auto in_slice = [&](int at) {
        const In* near = source.row(y.low, at);
        const In* far = source.row(y.high, at);
        return mix(mix(near[x.low], near[x.high], x.weight), mix(far[x.low], far[x.high], x.weight), y.weight);
    };
    return x.inside && y.inside && z.inside ? convert<Out>(mix(in_slice(z.low), in_slice(z.high), z.weight)) : outside;
}

template <class Out, class In>
void resample_obliquely(const Volume<In>& source, Volume<Out>& result, Out outside) {
    const Index count = result.size();
    const Vector step = source.grid().to_voxel_offset(result.grid().step_mm(0));
    parallel_for(count.z, [&](int slice) {
        for (int row = 0; row < count.y; ++row) {
            const VoxelPoint start = source.grid().to_voxel(result.grid().to_world(Index{0, row, slice}));
            Out* out = result.row(row, slice);
            const auto [begin, end] = steps_inside(source.size(), start, step, count.x, 0.01);
            resample_inner_row(source, start + step * begin, step, std::span(out + begin, out + end));
            if (end - begin == count.x) {
                continue;
            }
            const auto [near_begin, near_end] = steps_inside(source.size(), start, step, count.x, -0.51);
            for (const auto& [from, to] : {std::pair{0, begin}, std::pair{end, count.x}}) {
                for (int i = from; i < to; ++i) {
                    out[i] =
                        i >= near_begin && i < near_end ? clamped_sample(source, start + step * i, outside) : outside;
                }
            }
        }
    });
}

}  // namespace

template <class Out, class In>
Volume<Out> resample(const Volume<In>& source, const Grid& target, Out outside) {
    Volume<Out> result(target);
    if (share_axes(source.grid(), target)) {
        resample_separably(source, result, outside);
    } else {
        resample_obliquely(source, result, outside);
    }
    return result;
}

template CtVolume resample(const CtVolume&, const Grid&, std::int16_t);
template Volume<float> resample(const CtVolume&, const Grid&, float);
template Volume<float> resample(const Volume<float>&, const Grid&, float);

}  // namespace nodulekit
