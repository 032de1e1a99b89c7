#include "nodulekit/base/team.h"

#include <dlfcn.h>

#include <utility>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"

namespace nodulekit {
namespace {

const Team*& current_team() {
    static const Team alone;
    static const Team* current = &alone;
    return current;
}

}  // namespace

const Team& team() { return *current_team(); }

void as_team_member(const std::function<void()>& work) {
    // A library of its own, so that no other run waits for MPI to load, or needs it installed.
    void* library = dlopen("libnodulekit_mpi.so", RTLD_NOW | RTLD_GLOBAL);
    if (library == nullptr) {
        throw Error("--distributed needs a build with MPI: {}", dlerror());
    }
    const Team* joined = reinterpret_cast<const Team* (*)()>(dlsym(library, "nodulekit_join_mpi"))();
    const Team* before = std::exchange(current_team(), joined);
    if (joined->size == 1) {
        log::warning(
            "--distributed: this process is alone; start it with the mpiexec of the MPI that it was built with");
    }
    if (!joined->leads()) {
        log::set_level(log::Level::error);
    }
    work();
    current_team() = before;
    delete joined;
}

}  // namespace nodulekit
