#include "nodulekit/base/library.h"

#include <dlfcn.h>

#include "nodulekit/base/error.h"

namespace nodulekit {

void load_library(const char* name) {
    if (dlopen(name, RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
        throw Error("this build cannot do that: {}", dlerror());
    }
}

std::filesystem::path shared_folder() {
    // Beside this library rather than the program, so that it is found from other programs too.
    static constexpr char inside_library = 0;
    Dl_info library{};
    dladdr(&inside_library, &library);
    return std::filesystem::weakly_canonical(library.dli_fname).parent_path().parent_path() / "share" / "nodulekit";
}

}  // namespace nodulekit
