#include "nodulekit/detect/method.h"

#include <map>

#include "nodulekit/base/error.h"
#include "nodulekit/base/library.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

std::map<std::string, MethodFactory>& registry() {
    static std::map<std::string, MethodFactory> factories;
    return factories;
}

}  // namespace

MethodRegistration::MethodRegistration(const std::string& name, MethodFactory factory) {
    registry()[name] = std::move(factory);
}

std::unique_ptr<Method> make_method(Config& config) {
    load_library(methods_library);
    const std::string name = config.text("method", "");
    if (const auto found = registry().find(name); found != registry().end()) {
        return found->second(config);
    }
    std::vector<std::string> known;
    for (const auto& entry : registry()) {
        known.push_back(entry.first);
    }
    throw UsageError("'method' is '{}', but must be one of {}", name, join(known, ", "));
}

}  // namespace nodulekit
