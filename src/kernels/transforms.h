#pragma once

#include <array>

#include "kernels/lanes.h"

/// The matrices of F(4, 3) at the points 0, 1, -1, 2, -2 and infinity. A line's output is A' ((G w) * (B' x)), and the
/// weights' gradient is G' ((A dy) * (B' x)).
namespace nodulekit::kernels {

template <std::size_t Length>
using Line = std::array<Lanes, Length>;

/// B'
constexpr auto from_input = [](const Line<6>& x) {
    const Lanes a = x[4] - 4 * x[2];
    const Lanes b = x[3] - 4 * x[1];
    const Lanes c = x[4] - x[2];
    const Lanes d = x[3] - x[1];
    return Line<6>{c + 4 * (x[0] - x[2]), a + b, a - b, c + 2 * d, c - 2 * d, x[5] - x[3] - 4 * d};
};

/// G
constexpr auto from_weights = [](const Line<3>& w) {
    const Lanes a = (w[0] + w[2]) * (-1.0F / 6);
    const Lanes b = w[0] * (1.0F / 24) + w[2] * (1.0F / 6);
    const Lanes c = w[1] * (1.0F / 12);
    return Line<6>{w[0] * 0.25F, a - 2 * c, a + 2 * c, b + c, b - c, w[2]};
};

/// A'
constexpr auto to_output = [](const Line<6>& m) {
    const Lanes a = m[1] + m[2];
    const Lanes b = m[1] - m[2];
    const Lanes c = m[3] + m[4];
    const Lanes d = m[3] - m[4];
    return Line<4>{m[0] + a + c, b + 2 * d, a + 4 * c, b + 8 * d + m[5]};
};

/// A
constexpr auto from_output = [](const Line<4>& y) {
    const Lanes a = y[0] + y[2];
    const Lanes b = y[1] + y[3];
    const Lanes c = y[0] + 4 * y[2];
    const Lanes d = y[1] + 4 * y[3];
    return Line<6>{y[0], a + b, a - b, c + 2 * d, c - 2 * d, y[3]};
};

/// G'
constexpr auto to_weights = [](const Line<6>& m) {
    const Lanes a = (m[1] + m[2]) * (1.0F / 6);
    const Lanes b = (m[3] + m[4]) * (1.0F / 6);
    return Line<3>{(m[0] + b) * 0.25F - a, (m[2] - m[1]) * (1.0F / 6) + (m[3] - m[4]) * (1.0F / 12), b - a + m[5]};
};

/// Applies `along` to each axis of a square or cube with sides of `In`. `get` and `put` take places in memory order.
template <bool Planar, std::size_t In, class Along, class Get, class Put>
[[gnu::flatten]] inline void transform(const Along& along, const Get& get, const Put& put) {
    constexpr std::size_t out = std::tuple_size_v<decltype(along(Line<In>{}))>;
    constexpr std::size_t planes = Planar ? 1 : In;
    const auto line_of = [&](const auto& element) {
        Line<In> line;
#pragma GCC unroll 6
        for (std::size_t i = 0; i < In; ++i) {
            line[i] = element(i);
        }
        return along(line);
    };
    const auto each = [](const Line<out>& line, const auto& use) {
#pragma GCC unroll 6
        for (std::size_t i = 0; i < out; ++i) {
            use(i, line[i]);
        }
    };
    std::array<Line<out * out>, planes> flat;
    for (std::size_t z = 0; z < planes; ++z) {
        Line<In * out> rows;
        for (std::size_t y = 0; y < In; ++y) {
            each(line_of([&](std::size_t x) { return get(static_cast<Size>((z * In + y) * In + x)); }),
                 [&](std::size_t x, Lanes value) { rows[y * out + x] = value; });
        }
        for (std::size_t x = 0; x < out; ++x) {
            each(line_of([&](std::size_t y) { return rows[y * out + x]; }), [&](std::size_t y, Lanes value) {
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
                 [&](std::size_t z, Lanes value) { put(static_cast<Size>(z * out * out + i), value); });
        }
    }
}

}  // namespace nodulekit::kernels
