#pragma once

#include <string>
#include <vector>

#include "nodulekit/data/case.h"

namespace nodulekit {

/// Where, and how precisely, a network runs.
struct Compute {
    /// "auto", "cpu", "cuda" or "cuda:N".
    std::string device = "auto";
    /// "auto" (bf16 where the hardware has it), "bf16" or "fp32".
    std::string precision = "auto";
};

class Detector {
public:
    Detector() = default;
    Detector(const Detector&) = delete;
    Detector& operator=(const Detector&) = delete;
    virtual ~Detector() = default;

    /// Up to 100 findings inside the search region, the most probable first, low scores included.
    [[nodiscard]] virtual std::vector<Finding> detect(const Case& scan) const = 0;
};

/// Keeps the `limit` most probable findings that do not lie inside a more probable one.
std::vector<Finding> suppress_overlaps(std::vector<Finding> findings, double min_distance_mm, std::size_t limit);

}  // namespace nodulekit
