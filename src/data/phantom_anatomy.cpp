#include "data/phantom_anatomy.h"

#include <algorithm>
#include <span>

namespace nodulekit::phantom {
namespace {

double ellipsoid_mm(const Vector& p, const Vector& half_axes) {
    const Vector scaled{p.x / half_axes.x, p.y / half_axes.y, p.z / half_axes.z};
    const double radius = length(scaled) + 1e-9;
    return radius * (radius - 1) /
           (length({scaled.x / half_axes.x, scaled.y / half_axes.y, scaled.z / half_axes.z}) + 1e-9);
}

/// An intersection whose edge is rounded over `blend_mm`.
double rounded_max(double a, double b, double blend_mm) {
    const double overlap = std::max(blend_mm - std::abs(a - b), 0.0);
    return std::max(a, b) + overlap * overlap / (4 * blend_mm);
}

WorldPoint centroid(std::span<const WorldPoint> points) {
    Vector sum;
    for (const WorldPoint& point : points) {
        sum = sum + (point - WorldPoint{});
    }
    return WorldPoint{} + sum * (1 / static_cast<double>(points.size()));
}

/// Grows part of the way towards the tips that it supplies, then halves them between two branches. That fills the lung
/// as a real tree does, and Murray's law gives each branch its radius.
void grow(const WorldPoint& from, std::span<WorldPoint> tips, double tip_radius_mm, Random& random,
          std::vector<Tube>& tubes) {
    const double radius_mm = tip_radius_mm * std::pow(static_cast<double>(tips.size()), 1 / 2.8);
    const WorldPoint middle = centroid(tips);
    if (tips.size() == 1) {
        tubes.push_back({from, middle, radius_mm, radius_mm / 3});
        return;
    }
    const WorldPoint fork = from + (middle - from) * random.uniform(0.3, 0.5);
    tubes.push_back({from, fork, radius_mm * 1.05, radius_mm * 0.9});
    const WorldPoint& outermost =
        *std::ranges::max_element(tips, {}, [&](const WorldPoint& tip) { return length(tip - middle); });
    const Vector across = outermost - middle;
    std::ranges::sort(tips, {}, [&](const WorldPoint& tip) { return dot(tip - middle, across); });
    const auto half =
        static_cast<std::size_t>(std::max(1.0, static_cast<double>(tips.size()) * random.uniform(0.35, 0.65)));
    grow(fork, tips.first(half), tip_radius_mm, random, tubes);
    grow(fork, tips.subspan(half), tip_radius_mm, random, tubes);
}

}  // namespace

double Tube::distance_mm(const WorldPoint& point) const {
    const Vector axis = to - from;
    const double along = std::clamp(dot(point - from, axis) / (dot(axis, axis) + 1e-12), 0.0, 1.0);
    return length(point - (from + axis * along)) - (from_radius_mm + (to_radius_mm - from_radius_mm) * along);
}

Chest::Chest(double scale, Random& random)
    : scale_(scale),
      cage_(Vector{random.uniform(120, 140), random.uniform(80, 98), random.uniform(135, 155)} * scale),
      wall_mm_(12 + random.uniform(12, 26) * scale) {}

double Chest::cage_mm(const WorldPoint& p) const {
    // A dome above its widest level, and straight below it.
    const double widest_z = -0.3 * cage_.z;
    return ellipsoid_mm({p.x, p.y, std::max(p.z - widest_z, 0.0)}, {cage_.x, cage_.y, 1.2 * cage_.z});
}

double Chest::body_mm(const WorldPoint& p) const { return ellipsoid_mm({p.x, p.y, 0}, half_size_mm()); }

double Chest::lungs_mm(const WorldPoint& p) const {
    const double cage = cage_mm(p);
    if (cage > 5) {
        return cage;
    }
    const double mediastinum = std::abs(p.x) - 0.14 * cage_.x;
    const double heart =
        ellipsoid_mm(p - WorldPoint{0.14 * cage_.x, -0.35 * cage_.y, -0.3 * cage_.z}, Vector{58, 48, 55} * scale_);
    const double diaphragm =
        ellipsoid_mm({std::abs(p.x) - 0.4 * cage_.x, p.y + 0.15 * cage_.y, std::max(p.z + cage_.z, 0.0)},
                     {0.8 * cage_.x, 1.3 * cage_.y, 0.5 * cage_.z});
    return rounded_max(rounded_max(cage, -diaphragm, 8), rounded_max(-mediastinum, -heart, 10), 12);
}

double Chest::bone_mm(const WorldPoint& p) const {
    constexpr double rib_pitch_mm = 26;
    const double along_rib = std::remainder(p.z - 0.35 * p.y, rib_pitch_mm);
    const double rib = length({cage_mm(p) - 7, 0.6 * along_rib, 0}) - 3.8;
    const double spine = length({p.x, p.y - 0.8 * cage_.y, 0}) - 0.12 * cage_.x;
    return std::min(rib, spine);
}

WorldPoint Chest::random_lung_point(double depth_mm, Random& random) const {
    while (true) {
        const WorldPoint point{random.uniform(-1, 1) * cage_.x, random.uniform(-1, 1) * cage_.y,
                               random.uniform(-1, 1) * cage_.z};
        if (lungs_mm(point) < -depth_mm) {
            return point;
        }
    }
}

std::vector<WorldPoint> Chest::scatter_tips(double side, double count, Random& random) const {
    std::vector<WorldPoint> tips;
    while (static_cast<double>(tips.size()) < count * scale_ * scale_ * scale_) {
        if (const WorldPoint tip = random_lung_point(3, random); tip.x * side > 0) {
            tips.push_back(tip);
        }
    }
    return tips;
}

std::vector<Tube> Chest::grow_vessels(Random& random) const {
    std::vector<Tube> tubes;
    for (const double side : {-1.0, 1.0}) {
        for (const Vector& hilum : {Vector{0, -4, 22}, Vector{0, 12, -12}}) {  // An artery and a vein.
            std::vector<WorldPoint> tips = scatter_tips(side, 900, random);
            grow(WorldPoint{side * 0.1 * cage_.x, 0, 0} + hilum * scale_, tips, 0.55, random, tubes);
        }
    }
    return tubes;
}

std::vector<Tube> Chest::grow_airways(Random& random) const {
    const WorldPoint carina{0, 8 * scale_, 0.3 * cage_.z};
    std::vector<Tube> tubes{{{0, 0, 2 * cage_.z}, carina, 8.5 * scale_, 8.5 * scale_}};
    for (const double side : {-1.0, 1.0}) {
        std::vector<WorldPoint> tips = scatter_tips(side, 90, random);
        grow(carina, tips, 1, random, tubes);
    }
    return tubes;
}

}  // namespace nodulekit::phantom
