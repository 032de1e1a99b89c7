#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>

namespace nodulekit {

/// SplitMix64. The standard distributions differ between libraries; these are the same everywhere.
class Random {
public:
    /// Each list of keys, such as {seed, step, index}, names an independent stream.
    Random(std::initializer_list<std::uint64_t> keys) {
        for (const std::uint64_t key : keys) {
            state_ = bits() ^ key;
        }
    }

    std::uint64_t bits() {
        std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }

    double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
    double uniform(double low, double high) { return low + (high - low) * uniform(); }
    double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
    double angle() { return uniform(0, 2 * std::numbers::pi); }
    double sign() { return chance(0.5) ? 1 : -1; }
    bool chance(double probability) { return uniform() < probability; }
    std::size_t below(std::size_t count) { return bits() % count; }

    double normal() {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return radius * std::cos(angle());
    }

    template <class Items>
    const auto& pick(const Items& items) {
        return items[below(items.size())];
    }

private:
    std::uint64_t state_ = 0;
};

/// Chooses `wanted` of `left` items as they go by, each as likely as any other.
struct Selection {
    bool takes_next(Random& random) {
        const bool taken = random.below(left--) < wanted;
        wanted -= taken ? 1 : 0;
        return taken;
    }

    std::size_t wanted;
    std::size_t left;
};

}  // namespace nodulekit
