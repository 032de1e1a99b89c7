#pragma once

#include <cstdint>
#include <vector>

namespace nodulekit {

/// A flat picture with no place in a patient: rows of red, green and blue bytes, from the top left.
struct Raster {
    static constexpr int channels = 3;

    Raster() = default;
    Raster(int columns, int rows) : width(columns), height(rows), bytes(offset(0, rows)) {}

    [[nodiscard]] std::size_t offset(int x, int y) const {
        return static_cast<std::size_t>((std::ptrdiff_t{y} * width + x) * channels);
    }

    friend bool operator==(const Raster&, const Raster&) = default;

    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> bytes;
};

}  // namespace nodulekit
