#include "nn/network.h"

#include "nn/blocks.h"
#include "nn/scan_trainer.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"

namespace nodulekit::nn {
namespace {

constexpr int largest_crop = 512;

class NetworkDetector : public Detector {
public:
    NetworkDetector(std::shared_ptr<Network> network, const Device& device)
        : network_(std::move(network)), device_(device) {}

    [[nodiscard]] std::vector<Finding> detect(const Case& scan) const override {
        const c10::InferenceMode inference;
        return network_->detect(scan, device_);
    }

    [[nodiscard]] std::optional<std::vector<Mask>> segment(const Case& scan,
                                                           std::span<const Finding> findings) const override {
        const c10::InferenceMode inference;
        return network_->segment(scan, findings, device_);
    }

    [[nodiscard]] std::optional<UnitJudgements> judge_units(const Case& scan, const Labels& labels) const override {
        const c10::InferenceMode inference;
        return network_->judge_units(scan, labels, device_);
    }

private:
    std::shared_ptr<Network> network_;
    Device device_;
};

class NetworkMethod : public Method {
public:
    NetworkMethod(Config& config, NetworkFactory factory, Maps maps) : settings_(config), factory_(std::move(factory)) {
        settings_.loop.maps = maps;
    }

    [[nodiscard]] bool transplants() const override { return settings_.sampler.transplant_share > 0; }

    void train(TrainingJob job) override { train_on_scans(factory_, settings_, std::move(job)); }

    [[nodiscard]] std::unique_ptr<Detector> load(const StoredTensors& weights, const Compute& compute) override {
        return make_detector(factory_, weights, Device(compute, settings_.loop.maps));
    }

private:
    ScanTrainerSettings settings_;
    NetworkFactory factory_;
};

}  // namespace

BatchShape read_batch_shape(Config& config, const BatchShape& fallback, int stride) {
    const BatchShape shape{config.integer("input.crop", fallback.crop, {2.0 * stride, largest_crop}),
                           config.integer("input.batch", fallback.batch, {2, 4096})};
    if (shape.crop % stride != 0) {
        throw UsageError("'input.crop' is {}, but must be a multiple of {}", shape.crop, stride);
    }
    return shape;
}

at::Tensor host_buffer(torch::nn::Module& owner, const std::string& group, const std::string& name, at::Tensor value) {
    return owner.register_module(group, std::make_shared<HostModule>())->register_buffer(name, std::move(value));
}

TrainedShapeImpl::TrainedShapeImpl(const Workload& workload)
    : workload_(workload),
      stored_(register_buffer("crop_and_batch", at::tensor({workload.wanted.crop, workload.wanted.batch}, at::kLong))) {
}

void TrainedShapeImpl::fit(const Budget& budget) {
    const BatchShape shape = fit_shape(workload_, budget);
    stored_.copy_(at::tensor({shape.crop, shape.batch}, at::kLong));
    if (shape != workload_.wanted) {
        log::warning(
            "batches of {} crops of {} do not suit this device{}; training on batches of {} crops of {} "
            "(train.fit_batches=false keeps them)",
            workload_.wanted.batch, workload_.wanted.crop, std::isfinite(budget.seconds) ? " in the time allowed" : "",
            shape.batch, shape.crop);
    }
}

BatchShape TrainedShapeImpl::value() const {
    const BatchShape shape{stored_[0].item<int>(), stored_[1].item<int>()};
    if (shape.crop < 2 * workload_.stride || shape.crop > largest_crop || shape.crop % workload_.stride != 0) {
        throw Error("the model is damaged: it cannot have been trained on crops of {}", shape.crop);
    }
    return shape;
}

std::unique_ptr<Detector> make_detector(const NetworkFactory& factory, const StoredTensors& weights,
                                        const Device& device) {
    const std::shared_ptr<Trainable> made = factory();
    load_frozen(*made, weights, device);
    const auto network = std::dynamic_pointer_cast<Network>(made);
    return network ? std::make_unique<NetworkDetector>(network, device) : nullptr;
}

std::unique_ptr<Method> make_network_method(Config& config, NetworkFactory factory, Maps maps) {
    return std::make_unique<NetworkMethod>(config, std::move(factory), maps);
}

}  // namespace nodulekit::nn
