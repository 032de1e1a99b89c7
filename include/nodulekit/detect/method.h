#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "nodulekit/base/config.h"
#include "nodulekit/base/tensor_file.h"
#include "nodulekit/data/split.h"
#include "nodulekit/detect/detector.h"
#include "nodulekit/sampling/donor.h"

namespace nodulekit {

struct TrainedWeights {
    StoredTensors tensors;
    long step = 0;
    /// Measured on the validation scans, where there are any.
    std::optional<double> validation_cpm = std::nullopt;
    std::optional<double> threshold = std::nullopt;
};

struct TrainingJob {
    CaseList training;
    CaseList validation;
    std::vector<Donor> donors;
    /// For checkpoints, metrics and plots.
    fs::path folder;
    Compute compute;
    std::uint64_t seed = 0;
    bool resume = false;
    /// The config, the seed and the data, by name. A run resumes only from a checkpoint that agrees with them.
    std::map<std::string, std::string> identity;
    /// Called with each set of weights that should become the model.
    std::function<void(const TrainedWeights&)> publish;
    /// Weights to start from; empty for a random start.
    StoredTensors initial_weights = {};
};

/// A way to find nodules, set up from its config.
class Method {
public:
    Method() = default;
    Method(const Method&) = delete;
    Method& operator=(const Method&) = delete;
    virtual ~Method() = default;

    /// Whether `train` would use donors.
    [[nodiscard]] virtual bool transplants() const = 0;
    virtual void train(TrainingJob job) = 0;
    /// Refuses missing, surplus or misshapen tensors.
    [[nodiscard]] virtual std::unique_ptr<Detector> load(const StoredTensors& weights, const Compute& compute) = 0;
};

using MethodFactory = std::function<std::unique_ptr<Method>(Config&)>;

/// A method announces itself by defining one of these at namespace scope.
struct MethodRegistration {
    MethodRegistration(const std::string& name, MethodFactory factory);
};

/// The method that the config's `method` key names. It reads its own keys.
std::unique_ptr<Method> make_method(Config& config);

}  // namespace nodulekit
