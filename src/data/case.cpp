#include "nodulekit/data/case.h"

#include "nodulekit/base/random.h"
#include "nodulekit/base/text.h"
#include "nodulekit/geometry/morphology.h"

namespace nodulekit {

bool Labels::touch(const WorldPoint& point, double margin_mm) const {
    const auto near = [&](const Nodule& label) { return length(point - label.centre) < label.radius_mm() + margin_mm; };
    return std::ranges::any_of(nodules, near) || std::ranges::any_of(excluded, near);
}

const DrawnNodule* drawing_of(const Nodule& nodule, const std::vector<DrawnNodule>& drawings) {
    const auto nearest = std::ranges::min_element(
        drawings, {}, [&](const DrawnNodule& drawn) { return length(drawn.nodule.centre - nodule.centre); });
    const bool same =
        nearest != drawings.end() && nodule.contains(nearest->nodule.centre) && nearest->nodule.contains(nodule.centre);
    return same ? &*nearest : nullptr;
}

int Case::slice_number_at(const WorldPoint& point) const {
    const int slice = std::clamp(stored_grid().to_index(point).z, 0, stored_grid().size().z - 1);
    const bool numbered = storage && std::ssize(storage->slice_numbers) == storage->grid.size().z;
    return numbered ? storage->slice_numbers[static_cast<std::size_t>(slice)] : slice + 1;
}

Grid Case::search_bounds() const { return lungs.grid().region(bounding_box(lungs)); }

std::uint32_t patient_group_of(std::string_view patient_id) {
    return static_cast<std::uint32_t>(Random{stable_hash(patient_id)}.bits() >> 40);
}

}  // namespace nodulekit
