#pragma once

#include <cstddef>
#include <cstring>

#include "kernels/kernels.h"

/// Eight neighbouring channels in one register.
namespace nodulekit::kernels {

using Lanes = float __attribute__((vector_size(lane_count * sizeof(float))));

inline Lanes load(const float* from) {
    Lanes lanes;
    std::memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

inline Lanes load_spaced(const float* from, Size step) {
    return Lanes{from[0],        from[step],     from[2 * step], from[3 * step],
                 from[4 * step], from[5 * step], from[6 * step], from[7 * step]};
}

inline void store(float* to, Lanes lanes) { std::memcpy(to, &lanes, sizeof lanes); }

/// `values` where `signs` are positive, and `slope` times them elsewhere: a leaky ReLU, or its derivative.
template <class Slope>
Lanes gate(Lanes values, Lanes signs, Slope slope) {
    return signs > 0 ? values : values * slope;
}

/// `place` counts from the start of the maps, and `channel` from the start of a cell.
inline Lanes finish(Lanes values, const Finish& steps, Size place, Size channel) {
    if (steps.shift != nullptr) {
        values += load(steps.shift + channel);
    }
    if (steps.residual != nullptr) {
        values += load(steps.residual + place);
    }
    return gate(values, values, steps.slope);
}

}  // namespace nodulekit::kernels
