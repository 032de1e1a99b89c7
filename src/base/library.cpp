#include "nodulekit/base/library.h"

#include <dlfcn.h>

#include "nodulekit/base/error.h"

namespace nodulekit {

void load_library(const char* name) {
    if (dlopen(name, RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
        throw Error("this build cannot do that: {}", dlerror());
    }
}

}  // namespace nodulekit
