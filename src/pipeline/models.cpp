#include "pipeline/models.h"

#include "nodulekit/base/error.h"
#include "pipeline/monai_bundle.h"

namespace nodulekit {
namespace {

std::unique_ptr<Method> method_of(const Model& model, const std::vector<std::string>& settings) {
    Config config = model.info.config;
    config.trust_present_keys();
    config.set(settings);
    std::unique_ptr<Method> method = make_method(config);
    config.reject_unread_keys();
    return method;
}

class CalibratedDetector : public Detector {
public:
    CalibratedDetector(std::unique_ptr<Detector> plain, ModelInfo info)
        : plain_(std::move(plain)), info_(std::move(info)) {}

    [[nodiscard]] std::vector<Finding> detect(const Case& scan) const override {
        std::vector<Finding> findings = plain_->detect(scan);
        std::ranges::for_each(findings, [&](Finding& f) { f.probability = info_.calibrated(f.probability); });
        return findings;
    }

    [[nodiscard]] std::optional<std::vector<Mask>> segment(const Case& scan,
                                                           std::span<const Finding> findings) const override {
        return plain_->segment(scan, findings);
    }

    [[nodiscard]] std::optional<UnitJudgements> judge_units(const Case& scan, const Labels& labels) const override {
        return plain_->judge_units(scan, labels);
    }

private:
    std::unique_ptr<Detector> plain_;
    ModelInfo info_;
};

Model open_model(const fs::path& path) {
    std::optional<Model> monai = open_monai_bundle(path);
    return monai ? std::move(*monai) : Model::open(path);
}

}  // namespace

ModelFolder::ModelFolder(const fs::path& chosen, const std::string& bundled)
    : path(chosen.empty() ? bundled_model(bundled) : chosen), model(open_model(path)) {}

std::unique_ptr<Detector> ModelFolder::load_detector(const std::vector<std::string>& settings,
                                                     const Compute& compute) const {
    const std::unique_ptr<Method> method = method_of(model, settings);
    std::unique_ptr<Detector> plain = with_context(path.string(), [&] { return method->load(model.weights, compute); });
    return model.info.calibration ? std::make_unique<CalibratedDetector>(std::move(plain), model.info)
                                  : std::move(plain);
}

std::unique_ptr<Outliner> ModelFolder::load_outliner(const Compute& compute) const {
    const std::unique_ptr<Method> method = method_of(model, {});
    return with_context(path.string(), [&] {
        auto* outlining = dynamic_cast<OutliningMethod*>(method.get());
        if (outlining == nullptr) {
            throw Error("finds nodules and does not outline them; pass it as --model");
        }
        return outlining->load_outliner(model.weights, compute);
    });
}

}  // namespace nodulekit
