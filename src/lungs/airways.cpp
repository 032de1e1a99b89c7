#include <optional>

#include "lungs/steps.h"

namespace nodulekit::lungs {
namespace {

constexpr int lumen_below_hu = -880;
constexpr double widest_trachea_mm = 36;
constexpr double longest_airway_mm = 220;
/// Both main bronchi together stay under this; a larger front has broken into the lung.
constexpr double largest_front_mm2 = 1100;
constexpr double wall_mm = 3;

/// The highest slice's pocket of pure air that is as wide as a trachea and near the midline.
std::optional<Component> find_trachea_section(const CtVolume& hu, double midline_x, const Mask& air) {
    const Vector spacing = hu.grid().spacing_mm();
    std::optional<Component> best;
    for (const Component& section : connected_components(air, Connect::within_slices)) {
        const Box& box = section.box;
        const bool sized = static_cast<double>(section.voxel_count) * spacing.x * spacing.y > 70 &&
                           std::max(box.size().x * spacing.x, box.size().y * spacing.y) <= widest_trachea_mm;
        const bool central = std::abs((box.begin.x + box.end.x - 1) / 2.0 - midline_x) * spacing.x < 25;
        if (!sized || !central || (best && box.begin.z <= best->box.begin.z)) {
            continue;
        }
        std::size_t lumen = 0;
        section.for_each([&](const Index& i) { lumen += hu[i] < lumen_below_hu ? 1U : 0U; });
        if (lumen * 3 >= section.voxel_count) {
            best = section;
        }
    }
    return best;
}

}  // namespace

void remove_airways(const CtVolume& hu, double midline_x, Mask& air) {
    const std::optional<Component> section = find_trachea_section(hu, midline_x, air);
    if (!section) {
        return;
    }
    const Vector spacing = hu.grid().spacing_mm();
    Mask airways(air.grid(), 0);
    std::vector<std::vector<Index>> fronts(1);
    const auto enter = [&](const Index& i) {
        if (air.grid().box().contains(i) && air[i] != 0 && airways[i] == 0 && hu[i] < lumen_below_hu) {
            airways[i] = 1;
            fronts.back().push_back(i);
        }
    };
    section->for_each(enter);
    while (!fronts.back().empty() && static_cast<double>(fronts.size()) * spacing.z < longest_airway_mm) {
        fronts.emplace_back();
        for (const Index& i : fronts[fronts.size() - 2]) {
            for (const Index& step : {Index{1, 0, 0}, Index{0, 1, 0}, Index{0, 0, 1}}) {
                enter(i + step);
                enter(i - step);
            }
        }
        if (static_cast<double>(fronts.back().size()) * spacing.x * spacing.y > largest_front_mm2) {
            // The leak began a few steps before it showed.
            for (const std::vector<Index>& leaked : std::span(fronts).last(std::min<std::size_t>(8, fronts.size()))) {
                std::ranges::for_each(leaked, [&](const Index& i) { airways[i] = 0; });
            }
            break;
        }
    }
    subtract(air, dilate(airways, std::max(wall_mm, 1.5 * spacing.x)));
    // What the wall leaves of the airways are crumbs and the throat, which would each grow a margin.
    const std::vector<Component> pieces = connected_components(air, Connect::in_3d);
    for (const Component& piece : pieces) {
        const bool above_lungs = piece.box.begin.z >= pieces.front().box.end.z;
        if (above_lungs || piece.volume_ml(hu.grid()) < 4) {
            paint(air, piece, 0);
        }
    }
}

}  // namespace nodulekit::lungs
