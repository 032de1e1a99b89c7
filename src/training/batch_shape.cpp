#include "nodulekit/training/batch_shape.h"

#include <algorithm>
#include <cmath>

namespace nodulekit {
namespace {

/// For a given amount of work, many small steps from a random start get further than a few large ones.
constexpr double fewest_steps = 4000;
/// A step on fewer spends its time on updating the weights.
constexpr double fewest_voxels = 1 << 17;
/// Forwards, and backwards to the maps and to the weights.
constexpr double passes = 3;

}  // namespace

BatchShape fit_shape(const Workload& workload, const Budget& budget) {
    const double by_time = budget.seconds * budget.multiplications_per_second /
                           (fewest_steps * passes * workload.multiplications_per_voxel);
    const double by_memory = budget.bytes / workload.bytes_per_voxel;
    BatchShape shape = workload.wanted;
    const auto voxels = [&] { return shape.batch * std::pow(shape.crop, workload.dimensions); };
    // The batch goes first, since a smaller crop also changes what the network sees.
    while (voxels() > std::min(by_time, by_memory)) {
        if (shape.batch > workload.smallest.batch) {
            --shape.batch;
        } else if (shape.crop > workload.smallest.crop) {
            shape.crop -= workload.stride;
        } else {
            break;
        }
    }
    while (shape.crop < workload.wanted.crop && voxels() < std::min(fewest_voxels, by_memory / 2)) {
        ++shape.batch;
    }
    return shape;
}

}  // namespace nodulekit
