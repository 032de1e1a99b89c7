#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "nodulekit/base/memory.h"
#include "nodulekit/geometry/grid.h"

namespace nodulekit {

/// Voxels together with their grid. It moves but does not copy: a scan is too large to copy by accident.
template <class T>
class Volume {
public:
    Volume() = default;
    /// The voxels are left uninitialised.
    explicit Volume(const Grid& grid) : Volume(grid, allocate_bytes(grid.voxel_count() * sizeof(T))) {}
    Volume(const Grid& grid, T value) : Volume(grid) { std::ranges::fill(voxels(), value); }
    /// Over voxels that already exist, in a mapped file for instance.
    Volume(const Grid& grid, const std::shared_ptr<void>& storage)
        : grid_(grid), data_(std::static_pointer_cast<T>(storage)) {}

    Volume(Volume&&) noexcept = default;
    Volume& operator=(Volume&&) noexcept = default;
    Volume(const Volume&) = delete;
    Volume& operator=(const Volume&) = delete;
    ~Volume() = default;

    [[nodiscard]] const Grid& grid() const { return grid_; }
    [[nodiscard]] const Index& size() const { return grid_.size(); }
    [[nodiscard]] std::shared_ptr<void> storage() const { return data_; }

    std::span<T> voxels() { return {data_.get(), grid_.voxel_count()}; }
    [[nodiscard]] std::span<const T> voxels() const { return {data_.get(), grid_.voxel_count()}; }
    std::span<T> slice(int z) { return {row(0, z), grid_.offset({0, 0, 1})}; }
    [[nodiscard]] std::span<const T> slice(int z) const { return {row(0, z), grid_.offset({0, 0, 1})}; }
    T* row(int y, int z) { return &(*this)[{0, y, z}]; }
    [[nodiscard]] const T* row(int y, int z) const { return &(*this)[{0, y, z}]; }
    T& operator[](const Index& i) { return data_.get()[grid_.offset(i)]; }
    const T& operator[](const Index& i) const { return data_.get()[grid_.offset(i)]; }

    /// The nearest voxel's value, or `outside`.
    [[nodiscard]] T at(const WorldPoint& p, T outside) const {
        const Index i = grid_.to_index(p);
        return grid_.box().contains(i) ? (*this)[i] : outside;
    }

private:
    Grid grid_;
    std::shared_ptr<T> data_;
};

using CtVolume = Volume<std::int16_t>;
using Mask = Volume<std::uint8_t>;

constexpr std::int16_t air_hu = -1024;

/// Unlike `std::lround`, it vectorises.
inline std::int16_t rounded_hu(float value) { return static_cast<std::int16_t>(value + std::copysign(0.5F, value)); }

}  // namespace nodulekit
