#include <algorithm>
#include <limits>

#include "kernels/lanes.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::kernels {
namespace {

constexpr Size pool_side = 3;

/// A channel's factors, in registers.
struct Activation {
    Activation(const Pooling& layer, Size channel)
        : scale(load(layer.scale + channel)), shift(load(layer.shift + channel)), slope(load(layer.slope + channel)) {}

    [[nodiscard]] Lanes normalized(Lanes x) const { return x * scale + shift; }
    [[nodiscard]] Lanes gated(Lanes values, Lanes signs) const { return gate(values, signs, slope); }

    Lanes scale;
    Lanes shift;
    Lanes slope;
};

/// `visit(place, for_inputs)` for one group of channels in each output cell of a slice. `for_inputs` visits the places
/// that the cell pools.
template <class Visit>
void for_windows(const Pooling& layer, const Extent& extent, Size slice, Size channel, const Visit& visit) {
    const Extent pooled = layer.output_of(extent);
    const Size channels = layer.channels;
    Size place = slice * pooled.height * pooled.width * channels + channel;
    for (Size top = -layer.padding; top < 2 * pooled.height - layer.padding; top += 2) {
        for (Size left = -layer.padding; left < 2 * pooled.width - layer.padding; left += 2, place += channels) {
            visit(place, [&](const auto& use) {
            // At the rim a cell is visited twice, which changes no maximum and leaves the loops a fixed length.
#pragma GCC unroll 9
                for (Size tap = 0; tap < pool_side * pool_side; ++tap) {
                    const Size y = std::clamp<Size>(top + tap / pool_side, 0, extent.height - 1);
                    const Size x = std::clamp<Size>(left + tap % pool_side, 0, extent.width - 1);
                    use(((slice * extent.height + y) * extent.width + x) * channels + channel);
                }
            });
        }
    }
}

}  // namespace

Extent Pooling::output_of(const Extent& input) const {
    const auto along = [&](Size cells) { return (cells + 2 * padding - pool_side) / 2 + 1; };
    return {input.samples, 1, along(input.height), along(input.width)};
}

void pool(const Pooling& layer, const Extent& extent, const float* x, float* output, float* winners) {
    parallel_for(static_cast<int>(extent.samples), [=](int slice) {
        for (Size channel = 0; channel < layer.channels; channel += lane_count) {
            const Activation activation(layer, channel);
            for_windows(layer, extent, slice, channel, [=](Size place, const auto& for_inputs) {
                Lanes best = Lanes{} - std::numeric_limits<float>::infinity();
                Lanes winner{};
                for_inputs([&](Size from) {
                    const Lanes z = activation.normalized(load(x + from));
                    const Lanes value = activation.gated(z, z);
                    winner = value > best ? load(x + from) : winner;
                    best = value > best ? value : best;
                });
                store(output + place, best);
                store(winners + place, winner);
            });
        }
    });
}

void pooled_sums(const Pooling& layer, const Extent& extent, const float* output_gradient, const float* winners,
                 float* sums) {
    parallel_for(static_cast<int>(extent.samples), [=](int slice) {
        for (Size channel = 0; channel < layer.channels; channel += lane_count) {
            const Activation activation(layer, channel);
            Lanes plain{};
            Lanes weighted{};
            Lanes of_slope{};
            for_windows(layer, extent, slice, channel, [&](Size place, const auto& /*for_inputs*/) {
                const Lanes z = activation.normalized(load(winners + place));
                const Lanes g = activation.gated(load(output_gradient + place), z);
                plain += g;
                weighted += g * load(winners + place);
                of_slope += z > 0 ? Lanes{} : z * load(output_gradient + place);
            });
            float* own = sums + Size{slice} * 3 * layer.channels + channel;
            store(own, plain);
            store(own + layer.channels, weighted);
            store(own + 2 * layer.channels, of_slope);
        }
    });
}

void unpool(const Pooling& layer, const Extent& extent, const float* output_gradient, const float* winners,
            const float* x, const float* factors, float* gradient) {
    const Size channels = layer.channels;
    const Size values = extent.height * extent.width * channels;
    parallel_for(static_cast<int>(extent.samples), [=](int slice) {
        for (Size row = slice * values; row < (slice + 1) * values; row += channels) {
            for (Size i = 0; i < channels; i += lane_count) {
                store(gradient + row + i,
                      load(x + row + i) * load(factors + channels + i) + load(factors + 2 * channels + i));
            }
        }
        for (Size channel = 0; channel < channels; channel += lane_count) {
            const Activation activation(layer, channel);
            for_windows(layer, extent, slice, channel, [=](Size place, const auto& for_inputs) {
                const Lanes winner = load(winners + place);
                Lanes left = load(factors + channel) *
                             activation.gated(load(output_gradient + place), activation.normalized(winner));
                // The first input that equals the winner takes the gradient.
                for_inputs([&](Size from) {
                    const Lanes taken = load(x + from) == winner ? left : Lanes{};
                    store(gradient + from, load(gradient + from) + taken);
                    left -= taken;
                });
            });
        }
    });
}

}  // namespace nodulekit::kernels
