#include "nodulekit/data/case.h"

#include "nodulekit/base/random.h"
#include "nodulekit/base/text.h"

namespace nodulekit {

bool Labels::touch(const WorldPoint& point, double margin_mm) const {
    const auto near = [&](const Nodule& label) { return length(point - label.centre) < label.radius_mm() + margin_mm; };
    return std::ranges::any_of(nodules, near) || std::ranges::any_of(excluded, near);
}

std::uint32_t patient_group_of(std::string_view patient_id) {
    return static_cast<std::uint32_t>(Random{stable_hash(patient_id)}.bits() >> 40);
}

}  // namespace nodulekit
