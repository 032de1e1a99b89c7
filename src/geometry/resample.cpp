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
        return static_cast<Out>(value + std::copysign(0.5F, value));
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

/// Most rows lie wholly inside the source. Without clamping, their positions and their blending vectorise.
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

template <class Out, class In>
void resample_obliquely(const Volume<In>& source, Volume<Out>& result, Out outside) {
    const Index size = source.size();
    const Index count = result.size();
    const Vector step = source.grid().to_voxel_offset(result.grid().step_mm(0));
    const auto well_inside = [&](const VoxelPoint& p) {
        return std::min({p.x, p.y, p.z, size.x - 1 - p.x, size.y - 1 - p.y, size.z - 1 - p.z}) > 0.01;
    };
    parallel_for(count.z, [&](int slice) {
        for (int row = 0; row < count.y; ++row) {
            const VoxelPoint start = source.grid().to_voxel(result.grid().to_world(Index{0, row, slice}));
            Out* out = result.row(row, slice);
            if (well_inside(start) && well_inside(start + step * (count.x - 1))) {
                resample_inner_row(source, start, step, std::span(out, out + count.x));
                continue;
            }
            for (int i = 0; i < count.x; ++i) {
                const Tap x = tap_at(static_cast<float>(start.x + i * step.x), size.x);
                const Tap y = tap_at(static_cast<float>(start.y + i * step.y), size.y);
                const Tap z = tap_at(static_cast<float>(start.z + i * step.z), size.z);
                const auto in_slice = [&](int at) {
                    const In* near = source.row(y.low, at);
                    const In* far = source.row(y.high, at);
                    return mix(mix(near[x.low], near[x.high], x.weight), mix(far[x.low], far[x.high], x.weight),
                               y.weight);
                };
                const bool inside = x.inside && y.inside && z.inside;
                out[i] = inside ? convert<Out>(mix(in_slice(z.low), in_slice(z.high), z.weight)) : outside;
            }
        }
    });
}

/// For each patient axis, the grid's axis that runs most nearly along it.
Index nearest_axes(const Grid& grid) {
    std::array order{0, 1, 2};
    Index best;
    double best_agreement = -1;
    for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
        const double agreement = std::abs(unit(grid.step_mm(order[0])).x) + std::abs(unit(grid.step_mm(order[1])).y) +
                                 std::abs(unit(grid.step_mm(order[2])).z);
        if (agreement > best_agreement) {
            best_agreement = agreement;
            best = {order[0], order[1], order[2]};
        }
    }
    return best;
}

/// `axes` says which of the scan's axes runs along each patient axis, forwards or backwards.
CtVolume reorder(CtVolume scan, const Index& axes, const Vector& spacing_mm) {
    const Grid& grid = scan.grid();
    Index size;
    Index first;
    std::array<std::ptrdiff_t, 3> strides{};
    for (int axis = 0; axis < 3; ++axis) {
        const int own = axes[axis];
        const bool backwards = grid.step_mm(own)[axis] < 0;
        Index next;
        next[own] = 1;
        size[axis] = grid.size()[own];
        first[own] = backwards ? size[axis] - 1 : 0;
        strides.at(static_cast<std::size_t>(axis)) =
            static_cast<std::ptrdiff_t>(grid.offset(next)) * (backwards ? -1 : 1);
    }
    const Grid aligned = Grid::aligned(size, grid.to_world(first), spacing_mm);
    if (first == Index{} && axes == Index{0, 1, 2}) {
        return {aligned, scan.storage()};
    }
    CtVolume result(aligned);
    parallel_for(size.z, [&](int z) {
        for (int y = 0; y < size.y; ++y) {
            const std::int16_t* in = &scan[first] + y * strides[1] + z * strides[2];
            std::int16_t* out = result.row(y, z);
            for (int x = 0; x < size.x; ++x) {
                out[x] = in[x * strides[0]];
            }
        }
    });
    return result;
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

CtVolume align_to_patient(CtVolume scan) {
    constexpr double negligible_mm = 0.05;
    const Grid& grid = scan.grid();
    const Index axes = nearest_axes(grid);
    Vector spacing_mm;
    double worst_drift_mm = 0;
    for (int axis = 0; axis < 3; ++axis) {
        Vector sideways = grid.step_mm(axes[axis]);
        spacing_mm[axis] = length(sideways);
        sideways[axis] = 0;
        worst_drift_mm = std::max(worst_drift_mm, length(sideways) * grid.size()[axes[axis]]);
    }
    if (worst_drift_mm < negligible_mm) {
        return reorder(std::move(scan), axes, spacing_mm);
    }
    // Tilted slices cut across the new ones, so finer slices keep the interpolation from blurring them further.
    spacing_mm.z = std::min(spacing_mm.z, std::max({spacing_mm.z / 2, spacing_mm.x, 1.0}));
    return resample(scan, grid.aligned_cover(spacing_mm), air_hu);
}

CtVolume shrink(const CtVolume& source, const Index& factors) {
    const Grid& fine = source.grid();
    const Index size{fine.size().x / factors.x, fine.size().y / factors.y, fine.size().z / factors.z};
    const VoxelPoint first{(factors.x - 1) / 2.0, (factors.y - 1) / 2.0, (factors.z - 1) / 2.0};
    CtVolume result(Grid(size, fine.to_world(first),
                         {fine.step_mm(0) * factors.x, fine.step_mm(1) * factors.y, fine.step_mm(2) * factors.z}));
    const float share = 1.0F / static_cast<float>(factors.x * factors.y * factors.z);
    parallel_for(size.z, [&](int z) {
        std::vector<int> sums(static_cast<std::size_t>(fine.size().x));
        for (int y = 0; y < size.y; ++y) {
            std::ranges::fill(sums, 0);
            Box{{}, {1, factors.y, factors.z}}.for_each([&](const Index& i) {
                const std::int16_t* in = source.row(y * factors.y + i.y, z * factors.z + i.z);
                std::ranges::transform(sums, std::span(in, sums.size()), sums.begin(), std::plus{});
            });
            std::int16_t* out = result.row(y, z);
            auto next = sums.begin();
            for (int x = 0; x < size.x; ++x) {
                int sum = 0;
                for (int i = 0; i < factors.x; ++i) {
                    sum += *next++;
                }
                out[x] = convert<std::int16_t>(static_cast<float>(sum) * share);
            }
        }
    });
    return result;
}

void blur_axis(Volume<float>& volume, int axis, double sigma_voxels) {
    if (sigma_voxels < 0.1) {
        return;
    }
    const int radius = static_cast<int>(std::ceil(2.5 * sigma_voxels));
    // Bessel weights are the discrete Gaussian: their variance is right even for a sigma under one voxel.
    std::vector<double> weights;
    double total = 0;
    for (int shift = -radius; shift <= radius; ++shift) {
        total += weights.emplace_back(std::cyl_bessel_i(std::abs(shift), sigma_voxels * sigma_voxels));
    }
    const Index size = volume.size();
    Volume<float> result(volume.grid(), 0.0F);
    parallel_for(size.z, [&](int z) {
        for (int y = 0; y < size.y; ++y) {
            float* out = result.row(y, z);
            int shift = -radius;
            for (const double unscaled : weights) {
                const auto weight = static_cast<float>(unscaled / total);
                const float* in = volume.row(axis == 1 ? std::clamp(y + shift, 0, size.y - 1) : y,
                                             axis == 2 ? std::clamp(z + shift, 0, size.z - 1) : z);
                const int along = axis == 0 ? shift : 0;
                const int begin = std::clamp(-along, 0, size.x);
                const int end = std::clamp(size.x - along, begin, size.x);
                std::for_each(out, out + begin, [&](float& sum) { sum += weight * in[0]; });
                for (int x = begin; x < end; ++x) {
                    out[x] += weight * in[x + along];
                }
                std::for_each(out + end, out + size.x, [&](float& sum) { sum += weight * in[size.x - 1]; });
                ++shift;
            }
        }
    });
    volume = std::move(result);
}

}  // namespace nodulekit
