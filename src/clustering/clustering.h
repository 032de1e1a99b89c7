#pragma once

#include <Eigen/Core>

#include "nodulekit/base/random.h"

namespace nodulekit {

/// One point to a row.
using Points = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct PrincipalComponents {
    explicit PrincipalComponents(const Points& points);

    /// The fewest components that hold `share` of the variance.
    [[nodiscard]] Eigen::Index count_for(double share) const;

    Eigen::RowVectorXd mean;
    /// Unit rows, by falling variance. Each has its largest entry positive.
    Points axes;
    Eigen::VectorXd variances;
};

struct Clusters {
    Points centres;
    /// For each point, its centre's row.
    std::vector<Eigen::Index> members;
    /// The sum of squared distances to the centres.
    double inertia = 0;
};

struct KMeansSettings {
    int clusters;
    int restarts;
    int max_rounds = 100;
};

/// Lloyd's algorithm from k-means++ starts; the best of the restarts. There is at least one point.
Clusters k_means(const Points& points, const KMeansSettings& settings, std::uint64_t seed);

std::vector<Eigen::Index> nearest_centres(const Points& points, const Points& centres);

}  // namespace nodulekit
