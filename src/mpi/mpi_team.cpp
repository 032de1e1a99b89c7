#include <mpi.h>

#include "nodulekit/base/team.h"

namespace nodulekit {
namespace {

/// MPI's default on any error is to stop the whole job, which is what training wants.
class MpiTeam : public Team {
public:
    MpiTeam() {
        int provided = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        MPI_Comm machine{};
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
        MPI_Comm_rank(machine, &local_rank);
        MPI_Comm_free(&machine);
    }

    ~MpiTeam() override {
        MPI_Barrier(MPI_COMM_WORLD);  // Nobody leaves while the leader is still writing.
        MPI_Finalize();
    }

    void sum(std::span<float> values) const override {
        MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }

    void follow(std::span<std::byte> bytes) const override {
        MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
    }
};

[[maybe_unused]] const bool supplied = join_mpi.supply([] { return std::make_unique<MpiTeam>(); });

}  // namespace

}  // namespace nodulekit
