#pragma once

#include <algorithm>
#include <vector>

namespace nodulekit {

struct Interval {
    double low = 0;
    double high = 0;
};

/// Of bootstrap samples; there is at least one.
inline Interval middle_95_percent(std::vector<double> values) {
    std::ranges::sort(values);
    const auto at = [&](double share) {
        return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
    };
    return {at(0.025), at(0.975)};
}

}  // namespace nodulekit
