#pragma once

#include <cstddef>
#include <cstring>

#include "kernels/kernels.h"

/// Eight neighbouring channels in one register.
namespace nodulekit::kernels {

using Lanes = float __attribute__((vector_size(lane_count * sizeof(float))));

/// As many as the build's widest register holds.
#ifdef __AVX512F__
using WideLanes = float __attribute__((vector_size(2 * sizeof(Lanes))));
#else
using WideLanes = Lanes;
#endif

template <class V>
constexpr Size lanes_in = sizeof(V) / sizeof(float);

/// Calls `work(V{}, channel)` for each register's worth of channels, with the widest `V` that they fill.
template <class Work>
[[gnu::always_inline]] inline void for_registers(Size channels, const Work& work) {
    Size channel = 0;
    for (; channel + lanes_in<WideLanes> <= channels; channel += lanes_in<WideLanes>) {
        work(WideLanes{}, channel);
    }
    if (lanes_in<WideLanes> > lane_count && channel < channels) {
        work(Lanes{}, channel);
    }
}

template <class V = Lanes>
V load(const float* from) {
    V lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

inline Lanes load_spaced(const float* from, Size step) {
    return Lanes{from[0],        from[step],     from[2 * step], from[3 * step],
                 from[4 * step], from[5 * step], from[6 * step], from[7 * step]};
}

template <class V>
void store(float* to, V lanes) {
    std::memcpy(to, &lanes, sizeof lanes);
}

/// `values` where `signs` are positive, and `slope` times them elsewhere: a leaky ReLU, or its derivative.
template <class V, class Slope>
V gate(V values, V signs, Slope slope) {
    return signs > 0 ? values : values * slope;
}

/// `place` counts from the start of the maps, and `channel` from the start of a cell.
template <class V>
V finish(V values, const Finish& steps, Size place, Size channel) {
    if (steps.shift != nullptr) {
        values += load<V>(steps.shift + channel);
    }
    if (steps.residual != nullptr) {
        values += load<V>(steps.residual + place);
    }
    return gate(values, values, steps.slope);
}

}  // namespace nodulekit::kernels
