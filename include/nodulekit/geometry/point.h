#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

namespace nodulekit {

/// Three coordinates. `Kind` keeps world points, voxel points and displacements from being mixed up.
template <class T, class Kind>
struct Triple {
    T x{};
    T y{};
    T z{};

    constexpr T& operator[](int axis) { return this->*member(axis); }
    constexpr T operator[](int axis) const { return this->*member(axis); }
    friend bool operator==(const Triple&, const Triple&) = default;

private:
    static constexpr T Triple::* member(int axis) {
        constexpr std::array members{&Triple::x, &Triple::y, &Triple::z};
        return members[static_cast<std::size_t>(axis)];
    }
};

/// A displacement or a direction.
using Vector = Triple<double, struct VectorKind>;
/// Millimetres towards the patient's left, back and head (LPS).
using WorldPoint = Triple<double, struct WorldKind>;
/// A place in a grid; whole numbers are voxel centres.
using VoxelPoint = Triple<double, struct VoxelKind>;
/// A voxel, or a count of voxels along each axis.
using Index = Triple<int, struct IndexKind>;

template <class Kind>
constexpr Triple<double, Kind> operator+(const Triple<double, Kind>& a, const Vector& b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class Kind>
constexpr Vector operator-(const Triple<double, Kind>& a, const Triple<double, Kind>& b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}

constexpr Vector operator*(const Vector& v, double factor) { return {v.x * factor, v.y * factor, v.z * factor}; }
constexpr double dot(const Vector& a, const Vector& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vector cross(const Vector& a, const Vector& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double length(const Vector& v) { return std::sqrt(dot(v, v)); }
inline Vector unit(const Vector& v) { return v * (1 / length(v)); }

/// `v` turned by `radians` around the unit vector `axis`.
inline Vector rotated(const Vector& v, const Vector& axis, double radians) {
    const double cosine = std::cos(radians);
    return v * cosine + cross(axis, v) * std::sin(radians) + axis * (dot(axis, v) * (1 - cosine));
}

constexpr Index operator+(const Index& a, const Index& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Index operator-(const Index& a, const Index& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

constexpr Index operator/(const Index& a, const Index& b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }

/// So many voxels along each axis, as a displacement.
constexpr Vector as_vector(const Index& i) {
    return {static_cast<double>(i.x), static_cast<double>(i.y), static_cast<double>(i.z)};
}

constexpr VoxelPoint centre_of(const Index& voxel) { return VoxelPoint{} + as_vector(voxel); }

/// The voxels from `begin` up to, but without, `end`.
struct Box {
    Index begin;
    Index end;

    [[nodiscard]] Index size() const { return end - begin; }
    [[nodiscard]] bool empty() const { return end.x <= begin.x || end.y <= begin.y || end.z <= begin.z; }
    [[nodiscard]] bool contains(const Index& i) const {
        return i.x >= begin.x && i.y >= begin.y && i.z >= begin.z && i.x < end.x && i.y < end.y && i.z < end.z;
    }

    /// The same voxels, counted from `corner`.
    [[nodiscard]] Box from(const Index& corner) const { return {begin - corner, end - corner}; }
    /// In cells of `stride` voxels.
    [[nodiscard]] Box in_cells(const Index& stride) const { return {begin / stride, end / stride}; }
    [[nodiscard]] Box within(const Box& other) const {
        return {{std::max(begin.x, other.begin.x), std::max(begin.y, other.begin.y), std::max(begin.z, other.begin.z)},
                {std::min(end.x, other.end.x), std::min(end.y, other.end.y), std::min(end.z, other.end.z)}};
    }
    /// The smallest box that holds both. Start from an inside-out one, {size, {}}.
    [[nodiscard]] Box joined(const Box& other) const {
        const Box inside_out = Box{end, begin}.within({other.end, other.begin});
        return {inside_out.end, inside_out.begin};
    }

    /// Visits in memory order.
    template <class Visit>
    void for_each(const Visit& visit) const {
        for (int z = begin.z; z < end.z; ++z) {
            for (int y = begin.y; y < end.y; ++y) {
                for (int x = begin.x; x < end.x; ++x) {
                    visit(Index{x, y, z});
                }
            }
        }
    }
};

}  // namespace nodulekit
