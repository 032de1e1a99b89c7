#include "nodulekit/base/team.h"

#include <utility>

#include "nodulekit/base/log.h"

namespace nodulekit {
namespace {

const Team*& current_team() {
    static const Team alone;
    static const Team* current = &alone;
    return current;
}

}  // namespace

Supplied<std::unique_ptr<Team>()> join_mpi(mpi_library);

const Team& team() { return *current_team(); }

void as_team_member(const std::function<void()>& work) {
    // A failure must not sign off, which would wait for the others for ever.
    const Team* joined = join_mpi().release();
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
