#pragma once

#include <vector>

#include "nodulekit/base/random.h"
#include "nodulekit/geometry/point.h"

/// A phantom's shapes, in millimetres around the middle of its chest.
namespace nodulekit::phantom {

/// A rounded cone. With both ends at one point, it is a ball.
struct Tube {
    WorldPoint from;
    WorldPoint to;
    double from_radius_mm;
    double to_radius_mm;

    /// Negative inside.
    [[nodiscard]] double distance_mm(const WorldPoint& point) const;
};

/// Distances are signed, negative inside, and accurate near the surface.
class Chest {
public:
    Chest(double scale, Random& random);

    [[nodiscard]] double body_mm(const WorldPoint& p) const;
    [[nodiscard]] double lungs_mm(const WorldPoint& p) const;
    /// Ribs and spine.
    [[nodiscard]] double bone_mm(const WorldPoint& p) const;
    [[nodiscard]] WorldPoint random_lung_point(double depth_mm, Random& random) const;
    /// Half the extent of the body in the plane, and of the scan along z.
    [[nodiscard]] Vector half_size_mm() const { return {cage_.x + wall_mm_, cage_.y + wall_mm_, cage_.z * 0.85 + 10}; }

    [[nodiscard]] std::vector<Tube> grow_vessels(Random& random) const;
    /// The lumens, from the trachea down.
    [[nodiscard]] std::vector<Tube> grow_airways(Random& random) const;

private:
    [[nodiscard]] double cage_mm(const WorldPoint& p) const;
    [[nodiscard]] std::vector<WorldPoint> scatter_tips(double side, double count, Random& random) const;

    double scale_;
    /// The half-axes of the rib cage.
    Vector cage_;
    double wall_mm_;
};

}  // namespace nodulekit::phantom
