#pragma once

#include <array>

#include "kernels/lanes.h"

/// The matrices of F(4, 3) at the points 0, 1, -1, 2, -2 and infinity. A line's output is A' ((G w) * (B' x)), and the
/// weights' gradient is G' ((A dy) * (B' x)).
namespace nodulekit::kernels {

template <class V, std::size_t Length>
using Line = std::array<V, Length>;

/// B'
constexpr auto from_input = []<class V>(const Line<V, 6>& x) {
    const V a = x[4] - 4 * x[2];
    const V b = x[3] - 4 * x[1];
    const V c = x[4] - x[2];
    const V d = x[3] - x[1];
    return Line<V, 6>{c + 4 * (x[0] - x[2]), a + b, a - b, c + 2 * d, c - 2 * d, x[5] - x[3] - 4 * d};
};

/// G
constexpr auto from_weights = []<class V>(const Line<V, 3>& w) {
    const V a = (w[0] + w[2]) * (-1.0F / 6);
    const V b = w[0] * (1.0F / 24) + w[2] * (1.0F / 6);
    const V c = w[1] * (1.0F / 12);
    return Line<V, 6>{w[0] * 0.25F, a - 2 * c, a + 2 * c, b + c, b - c, w[2]};
};

/// A'
constexpr auto to_output = []<class V>(const Line<V, 6>& m) {
    const V a = m[1] + m[2];
    const V b = m[1] - m[2];
    const V c = m[3] + m[4];
    const V d = m[3] - m[4];
    return Line<V, 4>{m[0] + a + c, b + 2 * d, a + 4 * c, b + 8 * d + m[5]};
};

/// A
constexpr auto from_output = []<class V>(const Line<V, 4>& y) {
    const V a = y[0] + y[2];
    const V b = y[1] + y[3];
    const V c = y[0] + 4 * y[2];
    const V d = y[1] + 4 * y[3];
    return Line<V, 6>{y[0], a + b, a - b, c + 2 * d, c - 2 * d, y[3]};
};

/// G'
constexpr auto to_weights = []<class V>(const Line<V, 6>& m) {
    const V a = (m[1] + m[2]) * (1.0F / 6);
    const V b = (m[3] + m[4]) * (1.0F / 6);
    return Line<V, 3>{(m[0] + b) * 0.25F - a, (m[2] - m[1]) * (1.0F / 6) + (m[3] - m[4]) * (1.0F / 12), b - a + m[5]};
};

/// Applies `along` to each axis of a square or cube with sides of `In`. `get` and `put` take places in memory order.
template <bool Planar, std::size_t In, class Along, class Get, class Put>
[[gnu::flatten]] inline void transform(const Along& along, const Get& get, const Put& put) {
    using V = decltype(get(0));
    constexpr std::size_t out = std::tuple_size_v<decltype(along(Line<V, In>{}))>;
    constexpr std::size_t planes = Planar ? 1 : In;
    const auto line_of = [&](const auto& element) {
        Line<V, In> line;
#pragma GCC unroll 6
        for (std::size_t i = 0; i < In; ++i) {
            line[i] = element(i);
        }
        return along(line);
    };
    const auto each = []<class V>(const Line<V, out>& line, const auto& use) {
#pragma GCC unroll 6
        for (std::size_t i = 0; i < out; ++i) {
            use(i, line[i]);
        }
    };
    std::array<Line<V, out * out>, planes> flat;
    for (std::size_t z = 0; z < planes; ++z) {
        Line<V, In * out> rows;
        for (std::size_t y = 0; y < In; ++y) {
            each(line_of([&](std::size_t x) { return get(static_cast<Size>((z * In + y) * In + x)); }),
                 [&](std::size_t x, V value) { rows[y * out + x] = value; });
        }
        for (std::size_t x = 0; x < out; ++x) {
            each(line_of([&](std::size_t y) { return rows[y * out + x]; }), [&](std::size_t y, V value) {
                if constexpr (Planar) {
                    put(static_cast<Size>(y * out + x), value);
                } else {
                    flat[z][y * out + x] = value;
                }
            });
        }
    }
    if constexpr (!Planar) {
        for (std::size_t i = 0; i < out * out; ++i) {
            each(line_of([&](std::size_t z) { return flat[z][i]; }),
                 [&](std::size_t z, V value) { put(static_cast<Size>(z * out * out + i), value); });
        }
    }
}

}  // namespace nodulekit::kernels
