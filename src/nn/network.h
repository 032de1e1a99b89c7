#pragma once

#include "nn/bridge.h"
#include "nn/device.h"
#include "nodulekit/detect/method.h"
#include "nodulekit/sampling/sampler.h"

namespace nodulekit::nn {

/// Names the random streams of one batch, so that it is the same on whichever thread it is built.
struct BatchKey {
    std::uint64_t seed;
    std::uint64_t step;

    [[nodiscard]] Random for_sample(std::uint64_t index) const { return {seed, step, index}; }
};

/// All that the trainer needs from a method: a module, batches and a loss.
class Network : public torch::nn::Module {
public:
    /// On the CPU, possibly on a background thread.
    [[nodiscard]] virtual NamedTensors make_batch(const Sampler& sampler, const BatchKey& key,
                                                  at::ScalarType precision) const = 0;
    /// The terms of the loss, each a scalar; the trainer sums them. The batch is on the network's device.
    virtual NamedTensors loss(const NamedTensors& batch) = 0;
    /// As `Detector::detect`. The network is frozen and gradients are off.
    virtual std::vector<Finding> detect(const Case& scan, const Device& device) = 0;
};

using NetworkFactory = std::function<std::shared_ptr<Network>()>;

/// Loads `weights`, and makes the network ready for inference alone.
void load_frozen(Network& network, const StoredTensors& weights, const Device& device);
std::unique_ptr<Detector> make_detector(const NetworkFactory& factory, const StoredTensors& weights,
                                        const Device& device);

/// A method that is trained by the shared trainer. Reads the trainer's and the sampler's keys.
std::unique_ptr<Method> make_network_method(Config& config, NetworkFactory factory);

}  // namespace nodulekit::nn
