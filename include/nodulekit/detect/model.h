#pragma once

#include <string>
#include <vector>

#include "nodulekit/detect/method.h"

namespace nodulekit {

/// What `model.json` says.
struct ModelInfo {
    /// Every option that was in force, defaults included.
    Config config;
    /// Findings at or over this probability are shown.
    double threshold = 0.5;
    std::vector<std::string> training_series;
    std::vector<std::string> validation_series;
    /// Series that gave nodules to transplant.
    std::vector<std::string> donor_series;
    std::uint64_t seed = 0;
    long step = 0;
    std::optional<double> validation_cpm;
    std::string command;
    /// From the logit of the method's own probability.
    std::optional<Logistic> calibration = std::nullopt;

    [[nodiscard]] double calibrated(double probability) const {
        return calibration ? (*calibration)(finite_logit(probability)) : probability;
    }

    /// "training", "donor", "validation", or empty for a series that the model never met.
    [[nodiscard]] std::string role_of(const std::string& series) const;
};

struct Model {
    ModelInfo info;
    StoredTensors weights;
    /// Differs between any two models.
    std::string fingerprint = {};

    static Model open(const fs::path& folder);
    void save(const fs::path& folder) const;
};

/// A hash of a file of weights.
std::string checksum_of(const fs::path& path);

constexpr const char* model_info_file = "model.json";
constexpr const char* model_weights_file = "model.safetensors";

/// The folder of a model that ships with the program: "scout" or "outliner".
fs::path bundled_model(const std::string& name = "scout");

}  // namespace nodulekit
