#include "methods/moments/classifier.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"

namespace nodulekit::moments {

ClassifierSettings::ClassifierSettings(Config& config)
    : components(config.integer("clusters.components", 10, {1, 1000})),
      energy(config.number("clusters.energy", 0, {0, 1})),
      k_means{config.integer("clusters.count", 20, {2, 1000}), config.integer("clusters.restarts", 4, {1, 1000})},
      purity(config.number("clusters.purity", 0.8, {0.5, 1})),
      labelled(config.flag("clusters.labelled", true)) {}

PixelClassifier PixelClassifier::fit(const Points& kernels, const Points& patches, const Examples& examples,
                                     const ClassifierSettings& settings, std::uint64_t seed) {
    const Points responses = patches * kernels.transpose();
    const PrincipalComponents components(responses);
    const Eigen::Index count = settings.energy > 0 ? components.count_for(settings.energy)
                                                   : std::min<Eigen::Index>(settings.components, kernels.rows());
    const Points axes = components.axes.topRows(count);
    const Points projection = (axes * kernels).transpose();
    const auto projected = [&](const Points& own) -> Points {
        return (own * projection).rowwise() - components.mean * axes.transpose();
    };
    const Clusters found = k_means(projected(patches), settings.k_means, seed);
    const std::vector<Eigen::Index> members = nearest_centres(projected(examples.patches), found.centres);

    Eigen::ArrayXd sizes = Eigen::ArrayXd::Zero(found.centres.rows());
    Eigen::ArrayXd shares = sizes;
    for (std::size_t i = 0; i < members.size(); ++i) {
        ++sizes[members[i]];
        shares[members[i]] += examples.in_nodule[i] ? 1 : 0;
    }
    Eigen::Index fullest = 0;
    shares.maxCoeff(&fullest);
    shares /= sizes.max(1);
    Points clusters(shares.size(), 2);
    for (Eigen::Index i = 0; i < shares.size(); ++i) {
        const bool nodule = settings.labelled ? shares[i] >= settings.purity : i == fullest;
        const bool pure = nodule || !settings.labelled || (sizes[i] > 0 && 1 - shares[i] >= settings.purity);
        clusters.row(i) << (pure ? static_cast<double>(nodule) : -1), shares[i];
    }
    const auto of_class = [&](double kind) { return (clusters.col(0).array() == kind).count(); };
    log::info("{} components hold {:.1f}% of the variance; {} nodule clusters, {} others, {} dropped", count,
              100 * components.variances.head(count).sum() / components.variances.sum(), of_class(1), of_class(0),
              of_class(-1));
    if (of_class(1) == 0 || of_class(0) == 0) {
        throw Error(
            "the clusters do not part nodules from lung: they are from {:.0f}% to {:.0f}% nodule; lower "
            "clusters.purity, or add scans",
            100 * shares.minCoeff(), 100 * shares.maxCoeff());
    }
    return {components.mean, axes, found.centres, clusters};
}

Filters PixelClassifier::fold(const Points& kernels) const {
    std::vector<Eigen::Index> kept;
    for (const double kind : {1.0, 0.0}) {
        for (Eigen::Index i = 0; i < clusters.rows(); ++i) {
            if (clusters(i, 0) == kind) {
                kept.push_back(i);
            }
        }
    }
    // |z - c|^2 is least where z.c - |c|^2 / 2 is greatest.
    const Points own = centres(kept, Eigen::indexing::all);
    const Points on_responses = own * axes;
    return {on_responses * kernels, -(on_responses * mean.transpose()) - own.rowwise().squaredNorm() / 2,
            (clusters.col(0).array() == 1).count()};
}

}  // namespace nodulekit::moments
