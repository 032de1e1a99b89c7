#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "nodulekit/geometry/volume.h"

namespace nodulekit {

/// Stored values to HU. Whatever lies below air is padding, and so is whatever lies beyond any metal, which is what a
/// negative padding value becomes when it is read as unsigned. Both turn into air, whatever the padding tag says.
template <class T>
void to_hounsfield(std::span<const T> stored, double slope, double intercept, std::int16_t* hu) {
    constexpr float beyond_metal = 32000;
    std::ranges::transform(
        stored, hu, [scale = static_cast<float>(slope), shift = static_cast<float>(intercept)](T raw) {
            const float value = static_cast<float>(raw) * scale + shift;
            // Shifted to be positive, so that truncating rounds.
            const float over_air = value > air_hu && value < beyond_metal ? value - air_hu + 0.5F : 0;
            return static_cast<std::int16_t>(static_cast<int>(over_air) + air_hu);
        });
}

}  // namespace nodulekit
