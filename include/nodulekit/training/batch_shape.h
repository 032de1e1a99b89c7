#pragma once

#include <limits>

namespace nodulekit {

struct BatchShape {
    /// Voxels along each side of a crop.
    int crop = 0;
    int batch = 0;

    friend bool operator==(const BatchShape&, const BatchShape&) = default;
};

/// What a method would like to train on, and what that costs.
struct Workload {
    BatchShape wanted;
    /// Below this the method no longer learns well.
    BatchShape smallest;
    /// Crops shrink in steps of this.
    int stride;
    int dimensions;
    /// Of one forward pass.
    double multiplications_per_voxel;
    /// At the peak of an fp32 step.
    double bytes_per_voxel;
};

struct Budget {
    double bytes;
    double multiplications_per_second;
    double seconds = std::numeric_limits<double>::infinity();
};

/// The wanted shape, or else the largest that fits the memory and leaves time for enough steps to learn. It is worked
/// out from estimates and not timed, so that the same command always chooses the same.
BatchShape fit_shape(const Workload& workload, const Budget& budget);

}  // namespace nodulekit
