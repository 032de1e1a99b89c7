#include "pipeline/models.h"

#include "nodulekit/base/error.h"

namespace nodulekit {
namespace {

std::unique_ptr<Method> method_of(const Model& model, const std::vector<std::string>& settings) {
    Config config = model.info.config;
    config.trust_present_keys();
    std::ranges::for_each(settings, [&](const std::string& setting) { config.set(setting); });
    std::unique_ptr<Method> method = make_method(config);
    config.reject_unread_keys();
    return method;
}

}  // namespace

std::unique_ptr<Detector> ModelFolder::load_detector(const std::vector<std::string>& settings,
                                                     const Compute& compute) const {
    const std::unique_ptr<Method> method = method_of(model, settings);
    return with_context(path.string(), [&] { return method->load(model.weights, compute); });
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
