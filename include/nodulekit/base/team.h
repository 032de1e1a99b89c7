#pragma once

#include <functional>
#include <memory>
#include <span>

#include "nodulekit/base/library.h"

namespace nodulekit {

/// The processes that train one model together. This class is a process by itself; MPI's overrides it. All members make
/// the same calls in the same order.
class Team {
public:
    Team() = default;
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    virtual ~Team() = default;

    [[nodiscard]] bool leads() const { return rank == 0; }

    /// Each value becomes its sum over the members.
    virtual void sum(std::span<float> /*values*/) const {}
    /// The bytes become the leader's.
    virtual void follow(std::span<std::byte> /*bytes*/) const {}

    template <class Plain>
    [[nodiscard]] Plain leaders(Plain own) const {
        follow(std::as_writable_bytes(std::span(&own, 1)));
        return own;
    }

    int rank = 0;
    int size = 1;
    /// Among the members on this machine.
    int local_rank = 0;
};

/// Signs on with the launcher. The result signs off when it is destroyed.
extern Supplied<std::unique_ptr<Team>()> join_mpi;

/// This process's.
const Team& team();

/// Runs `work` as one of the processes that an MPI launcher started. If it throws, the process must exit: that is what
/// makes the launcher stop the others.
void as_team_member(const std::function<void()>& work);

}  // namespace nodulekit
