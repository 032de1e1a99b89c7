#pragma once

#include "nodulekit/data/measurement.h"
#include "nodulekit/detect/method.h"

namespace nodulekit {

/// Draws the nodule around a finding, whichever method found it.
class Outliner {
public:
    Outliner() = default;
    Outliner(const Outliner&) = delete;
    Outliner& operator=(const Outliner&) = delete;
    virtual ~Outliner() = default;

    /// One outline for each finding. A finding's diameter is only a first guess, and may be 0.
    [[nodiscard]] virtual std::vector<Outline> outline(const CtVolume& hu, std::span<const Finding> findings) const = 0;
};

/// A method whose models outline nodules instead of finding them.
class OutliningMethod : public Method {
public:
    [[nodiscard]] virtual std::unique_ptr<Outliner> load_outliner(const StoredTensors& weights,
                                                                  const Compute& compute) = 0;
};

}  // namespace nodulekit
