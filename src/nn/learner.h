#pragma once

#include "nn/bridge.h"
#include "nodulekit/base/random.h"

namespace nodulekit::nn {

/// Names the random streams of one batch, so that it is the same on whichever thread it is built.
struct BatchKey {
    std::uint64_t seed;
    std::uint64_t step;
    /// Processes that train together take the samples of one large batch in turn.
    std::uint64_t rank = 0;
    std::uint64_t ranks = 1;

    [[nodiscard]] Random for_sample(std::uint64_t index) const { return {seed, step, index * ranks + rank}; }
    /// For a second batch of the same step.
    [[nodiscard]] BatchKey other() const { return {~seed, step, rank, ranks}; }
    /// True for `share` of the run's samples, spread evenly, so that even a small batch has its part of them.
    [[nodiscard]] bool in_share(int sample, int batch, double share) const {
        const double before =
            (static_cast<double>(step) * batch + sample) * static_cast<double>(ranks) + static_cast<double>(rank);
        return std::ceil((before + 1) * share) > std::ceil(before * share);
    }
};

/// A module with a loss.
class Learner : public torch::nn::Module {
public:
    /// Called before each step, with the share of the run that is done.
    virtual void advance(double /*share_done*/) {}
    /// The terms of the loss, each a scalar; the trainer sums them. The batch is on the network's device.
    virtual NamedTensors loss(const NamedTensors& batch) = 0;
};

}  // namespace nodulekit::nn
