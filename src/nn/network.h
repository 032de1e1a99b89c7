#pragma once

#include "nn/device.h"
#include "nn/learner.h"
#include "nodulekit/detect/method.h"
#include "nodulekit/sampling/sampler.h"
#include "nodulekit/training/batch_shape.h"

namespace nodulekit::nn {

/// All that training on scans needs from a method: a module, batches and a loss.
class Trainable : public Learner {
public:
    /// A subclass that works on slices says so with a constant of this name.
    static constexpr Maps works_on = Maps::volumes;
    /// Called once, before a new run's first step.
    virtual void begin(const Sampler& /*sampler*/, const Budget& /*budget*/) {}
    /// On the CPU, possibly on a background thread.
    [[nodiscard]] virtual NamedTensors make_batch(const Sampler& sampler, const BatchKey& key,
                                                  at::ScalarType precision) const = 0;
};

/// One that finds nodules. Its functions are those of `Detector`, called with the network frozen and gradients off.
class Network : public Trainable {
public:
    virtual std::vector<Finding> detect(const Case& scan, const Device& device) = 0;
    virtual std::optional<std::vector<Mask>> segment(const Case& /*scan*/, std::span<const Finding> /*findings*/,
                                                     const Device& /*device*/) {
        return std::nullopt;
    }
    virtual std::optional<UnitJudgements> judge_units(const Case& /*scan*/, const Labels& /*labels*/,
                                                      const Device& /*device*/) {
        return std::nullopt;
    }
};

/// `input.crop`, a multiple of `stride`, and `input.batch`.
BatchShape read_batch_shape(Config& config, const BatchShape& fallback, int stride);

/// Its buffers are kept among the weights, but stay on the CPU: reading one from a GPU would wait for all its work.
class HostModule : public torch::nn::Module {
public:
    using Module::to;
    void to(torch::Device /*device*/, bool /*non_blocking*/) override {}
};

/// A buffer of `owner` that is called `group`.`name`, in a `HostModule` of its own.
at::Tensor host_buffer(torch::nn::Module& owner, const std::string& group, const std::string& name, at::Tensor value);

/// The shape that a network trains on. It is kept among the weights, so that a resumed run and detection use it too.
class TrainedShapeImpl : public HostModule {
public:
    explicit TrainedShapeImpl(const Workload& workload);

    /// Logs a change from the wanted shape.
    void fit(const Budget& budget);
    [[nodiscard]] BatchShape value() const;

private:
    Workload workload_;
    at::Tensor stored_;
};
TORCH_MODULE(TrainedShape);

using NetworkFactory = std::function<std::shared_ptr<Trainable>()>;

/// Null where the factory's networks do not find nodules.
std::unique_ptr<Detector> make_detector(const NetworkFactory& factory, const StoredTensors& weights,
                                        const Device& device);

/// A method that is trained by the shared trainer. Reads the trainer's and the sampler's keys.
std::unique_ptr<Method> make_network_method(Config& config, NetworkFactory factory, Maps maps = Maps::volumes);

/// The method of a network that is built from its `Settings`, which are read from the config.
template <class Kind>
std::unique_ptr<Method> method_of(Config& config) {
    return make_network_method(
        config, [settings = typename Kind::Settings(config)] { return std::make_shared<Kind>(settings); },
        Kind::works_on);
}

}  // namespace nodulekit::nn
