#include <regex>

#include "nodulekit/base/error.h"
#include "nodulekit/tasks/classifier.h"
#include "nodulekit/tasks/hub.h"
#include "nodulekit/tasks/synthesis.h"

namespace nodulekit {

Supplied<fs::path(const std::string&, const std::string&)> fetch_from_hub(hub_library);
Supplied<ClassifierMethod(Config&)> make_classifier_method(methods_library);
Supplied<Raster(const SynthesisJob&)> synthesise(methods_library);

bool names_hub_model(const std::string& name) {
    return name.size() < 200 && std::regex_match(name, std::regex(R"(\w[\w-]*/\w[\w.-]*)")) &&
           !name.ends_with(".safetensors") && !fs::exists(fs::path(name).parent_path());
}

RegionShape::RegionShape(Config& config)
    : side(config.integer("input.size", 227, {16, 1024})),
      field_mm(config.number("input.field_mm", 24, {4, 200})),
      with_diameter(config.flag("input.diameter", false)) {}

TextureWeights::TextureWeights(Config& config)
    : gram(config.number("loss.gram", 0.5, {0, 1e6})),
      correlation(config.number("loss.correlation", 0.5e-4, {0, 1e6})),
      diversity(config.number("loss.diversity", -1e-4, {-1e6, 1e6})),
      smoothness(config.number("loss.smoothness", -0.75e-2, {-1e6, 1e6})),
      mrf(config.number("loss.mrf", 3e-4, {0, 1e6})) {
    if (gram == 0 && correlation == 0 && mrf == 0) {
        throw UsageError("loss.gram, loss.correlation and loss.mrf are all 0, so nothing would follow the exemplar");
    }
}

}  // namespace nodulekit
