#include "nodulekit/detect/method.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

std::map<std::string, MethodFactory>& registry() {
    static std::map<std::string, MethodFactory> factories;
    return factories;
}

/// The methods are a library of their own, so that commands without a network never wait for LibTorch to load.
void load_methods() {
    static std::once_flag once;
    std::call_once(once, [] {
        if (dlopen(NODULEKIT_METHODS_LIBRARY, RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
            throw Error("the methods cannot be loaded: {}", dlerror());
        }
    });
}

}  // namespace

MethodRegistration::MethodRegistration(const std::string& name, MethodFactory factory) {
    registry()[name] = std::move(factory);
}

std::unique_ptr<Method> make_method(Config& config) {
    load_methods();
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
