#include "nn/network.h"

#include "nn/blocks.h"
#include "nn/trainer.h"

namespace nodulekit::nn {
namespace {

class NetworkDetector : public Detector {
public:
    NetworkDetector(std::shared_ptr<Network> network, const Device& device)
        : network_(std::move(network)), device_(device) {}

    [[nodiscard]] std::vector<Finding> detect(const Case& scan) const override {
        const c10::InferenceMode inference;
        return network_->detect(scan, device_);
    }

private:
    std::shared_ptr<Network> network_;
    Device device_;
};

class NetworkMethod : public Method {
public:
    NetworkMethod(Config& config, NetworkFactory factory) : settings_(config), factory_(std::move(factory)) {}

    [[nodiscard]] bool transplants() const override { return settings_.sampler.transplant_share > 0; }

    void train(TrainingJob job) override { train_network(factory_, settings_, std::move(job)); }

    [[nodiscard]] std::unique_ptr<Detector> load(const StoredTensors& weights, const Compute& compute) override {
        return make_detector(factory_, weights, Device(compute));
    }

private:
    TrainerSettings settings_;
    NetworkFactory factory_;
};

}  // namespace

void load_frozen(Network& network, const StoredTensors& weights, const Device& device) {
    copy_from_stored(weights, state_of(network));
    network.to(device.where);
    network.eval();
    for (const auto& module : network.modules(false)) {
        if (auto* block = module->as<ConvBlock>()) {
            block->freeze(device.precision);
        }
    }
}

std::unique_ptr<Detector> make_detector(const NetworkFactory& factory, const StoredTensors& weights,
                                        const Device& device) {
    std::shared_ptr<Network> network = factory();
    load_frozen(*network, weights, device);
    return std::make_unique<NetworkDetector>(std::move(network), device);
}

std::unique_ptr<Method> make_network_method(Config& config, NetworkFactory factory) {
    return std::make_unique<NetworkMethod>(config, std::move(factory));
}

}  // namespace nodulekit::nn
