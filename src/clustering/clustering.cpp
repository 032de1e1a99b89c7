#include "clustering/clustering.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <utility>

#include "nodulekit/base/parallel.h"

namespace nodulekit {
namespace {

/// Each further centre is a point drawn in proportion to its squared distance from those so far.
Points spread_start(const Points& points, int count, Random random) {
    Points centres(count, points.cols());
    Eigen::VectorXd weights = Eigen::VectorXd::Ones(points.rows());
    for (int i = 0; i < count; ++i) {
        Eigen::Index chosen = 0;
        for (double left = random.uniform() * weights.sum(); chosen + 1 < points.rows() && left >= weights[chosen];) {
            left -= weights[chosen++];
        }
        centres.row(i) = points.row(chosen);
        const Eigen::VectorXd distances = (points.rowwise() - centres.row(i)).rowwise().squaredNorm();
        weights = i == 0 ? distances : weights.cwiseMin(distances);
    }
    return centres;
}

Clusters settle(const Points& points, Points centres, int max_rounds) {
    std::vector<Eigen::Index> members = nearest_centres(points, centres);
    for (int round = 0; round < max_rounds; ++round) {
        Points sums = Points::Zero(centres.rows(), centres.cols());
        Eigen::VectorXd counts = Eigen::VectorXd::Zero(centres.rows());
        for (Eigen::Index row = 0; const Eigen::Index centre : members) {
            sums.row(centre) += points.row(row++);
            ++counts[centre];
        }
        for (Eigen::Index centre = 0; centre < centres.rows(); ++centre) {
            if (counts[centre] > 0) {
                centres.row(centre) = sums.row(centre) / counts[centre];
            }
        }
        if (std::exchange(members, nearest_centres(points, centres)) == members) {
            break;
        }
    }
    const double inertia = (points - centres(members, Eigen::indexing::all)).squaredNorm();
    return {std::move(centres), std::move(members), inertia};
}

}  // namespace

PrincipalComponents::PrincipalComponents(const Points& points) : mean(points.colwise().mean()) {
    // The covariance's eigenvectors are the centred points' right singular vectors, from a far smaller matrix.
    const Points centred = points.rowwise() - mean;
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solved(centred.transpose() * centred /
                                                                static_cast<double>(points.rows()));
    variances = solved.eigenvalues().reverse().cwiseMax(0);
    axes = solved.eigenvectors().rowwise().reverse().transpose();
    for (auto axis : axes.rowwise()) {
        axis *= axis.maxCoeff() >= -axis.minCoeff() ? 1 : -1;
    }
}

Eigen::Index PrincipalComponents::count_for(double share) const {
    Eigen::Index count = 1;
    while (count < variances.size() && variances.head(count).sum() < share * variances.sum()) {
        ++count;
    }
    return count;
}

std::vector<Eigen::Index> nearest_centres(const Points& points, const Points& centres) {
    const Eigen::RowVectorXd half_norms = centres.rowwise().squaredNorm().transpose() / 2;
    const Points closeness = points * centres.transpose();
    std::vector<Eigen::Index> nearest(static_cast<std::size_t>(points.rows()));
    for (Eigen::Index row = 0; Eigen::Index& centre : nearest) {
        (closeness.row(row++) - half_norms).maxCoeff(&centre);
    }
    return nearest;
}

Clusters k_means(const Points& points, const KMeansSettings& settings, std::uint64_t seed) {
    std::vector<Clusters> tries(static_cast<std::size_t>(settings.restarts));
    parallel_for(tries.size(), [&](std::size_t i) {
        tries[i] = settle(points, spread_start(points, settings.clusters, {seed, i}), settings.max_rounds);
    });
    return std::move(*std::ranges::min_element(tries, {}, &Clusters::inertia));
}

}  // namespace nodulekit
