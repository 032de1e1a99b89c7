#include <algorithm>
#include <ranges>

#include "lungs/steps.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::lungs {
namespace {

constexpr int air_below_hu = -400;
/// Lung holds tissue, so it is denser than the air of a room, a sinus or the bowel.
constexpr int lightest_lung_hu = -975;
constexpr int lightest_fragment_hu = -920;
constexpr int parting_hu = -800;
constexpr int densest_gas_hu = -950;
constexpr double gas_rim_mm = 5;
constexpr double smallest_fragment_ml = 8;
/// A hollow of the skin is open along half its rim; a lung that the field of view cuts, along much less.
constexpr double most_open_lung = 0.25;
constexpr double most_open_fragment = 0.01;

/// Marks the air of one slice that has body on three sides, or in front and behind. Flooding the room from the border
/// instead would drain a lung through a tracheostomy, or wherever the field of view cuts the chest wall.
void mark_enclosed_air(const CtVolume& hu, const Mask& body, int z, Mask& enclosed) {
    const Index size = hu.size();
    std::vector<int> front(static_cast<std::size_t>(size.x), size.y);
    std::vector<int> back(front.size(), -1);
    for (int y = 0; y < size.y; ++y) {
        const std::uint8_t* tissue = body.row(y, z);
        for (std::size_t x = 0; x < front.size(); ++x) {
            front[x] = std::min(front[x], tissue[x] != 0 ? y : size.y);
            back[x] = tissue[x] != 0 ? y : back[x];
        }
    }
    for (int y = 0; y < size.y; ++y) {
        const std::span tissue(body.row(y, z), front.size());
        const auto first = static_cast<std::size_t>(std::ranges::find(tissue, 1) - tissue.begin());
        const auto end =
            static_cast<std::size_t>(std::ranges::find(std::views::reverse(tissue), 1).base() - tissue.begin());
        const std::int16_t* values = hu.row(y, z);
        std::uint8_t* out = enclosed.row(y, z);
        for (std::size_t x = 0; x < front.size(); ++x) {
            const int along_y = static_cast<int>(front[x] < y) + static_cast<int>(back[x] > y);
            const int along_x = static_cast<int>(x > first) + static_cast<int>(x < end);
            // Air at the very floor of the scale is the padding around the field of view.
            const bool air = values[x] < air_below_hu && values[x] > air_hu;
            out[x] = static_cast<std::uint8_t>(air && 2 * along_y + along_x >= 4);
        }
    }
}

/// Of the voxels' lighter part, since a pocket's rim is half tissue.
int typical_hu(const CtVolume& hu, const Component& component) {
    std::vector<std::int16_t> values;
    values.reserve(component.voxel_count);
    component.for_each([&](const Index& i) { values.push_back(hu[i]); });
    const auto typical = values.begin() + std::ssize(values) * 2 / 5;
    std::ranges::nth_element(values, typical);
    return *typical;
}

/// The share of a pocket's rim, within slices, that borders on the room instead of on tissue.
double openness(const CtVolume& hu, const Mask& enclosed, const Component& pocket) {
    double rim = 0;
    double open = 0;
    pocket.for_each([&](const Index& i) {
        for (const Index& next : {i + Index{1, 0, 0}, i - Index{1, 0, 0}, i + Index{0, 1, 0}, i - Index{0, 1, 0}}) {
            if (enclosed.grid().box().contains(next) && enclosed[next] == 0) {
                ++rim;
                open += hu[next] < air_below_hu ? 1 : 0;
            }
        }
    });
    return open / std::max(rim, 1.0);
}

/// The diaphragm can be too thin to show, which joins the stomach's gas to the lung. At a stricter threshold they part.
void remove_gas_below(const CtVolume& hu, const Box& lungs, Mask& air) {
    Mask light(air.grid());
    std::ranges::transform(air.voxels(), hu.voxels(), light.voxels().begin(),
                           [](std::uint8_t is_air, std::int16_t value) { return is_air != 0 && value < parting_hu; });
    for (const Component& pocket : connected_components(light, Connect::in_3d)) {
        if (pocket.volume_ml(hu.grid()) < smallest_fragment_ml) {
            break;
        }
        if (pocket.box.end.z < lungs.begin.z + lungs.size().z / 2 && typical_hu(hu, pocket) < densest_gas_hu) {
            Mask gas(air.grid(), 0);
            paint(gas, pocket, 1);
            subtract(air, dilate(gas, gas_rim_mm));
        }
    }
}

}  // namespace

Mask find_body(const CtVolume& hu) {
    const Index size = hu.size();
    Mask thick(hu.grid(), 0);
    parallel_for(size.z, [&](int z) {
        for (int y = 1; y + 1 < size.y; ++y) {
            const std::int16_t* __restrict row = hu.row(y, z);
            std::uint8_t* __restrict out = thick.row(y, z);
            for (int x = 1; x + 1 < size.x; ++x) {
                const std::int16_t across = std::min(row[x - 1], row[x + 1]);
                const std::int16_t along = std::min(row[x - size.x], row[x + size.x]);
                out[x] = static_cast<std::uint8_t>(std::min({row[x], across, along}) >= air_below_hu);
            }
        }
    });
    Mask body(hu.grid(), 0);
    const std::vector<Component> parts = connected_components(thick, Connect::in_3d);
    for (const Component& part : parts) {
        if (part.voxel_count * 5 >= parts.front().voxel_count) {  // A tight field of view can cut the body in two.
            paint(body, part, 1);
        }
    }
    return body;
}

Mask find_lung_air(const CtVolume& hu, const Mask& body) {
    Mask enclosed(hu.grid());
    parallel_for(hu.size().z, [&](int z) { mark_enclosed_air(hu, body, z, enclosed); });

    Mask air(hu.grid(), 0);
    const std::vector<Component> pockets = connected_components(enclosed, Connect::in_3d);
    const Component* largest = nullptr;
    for (const Component& pocket : pockets) {
        if (pocket.volume_ml(hu.grid()) < smallest_fragment_ml) {
            break;
        }
        const int density = typical_hu(hu, pocket);
        const double open = openness(hu, enclosed, pocket);
        if (density < lightest_lung_hu || open > most_open_lung) {
            continue;
        }
        largest = largest == nullptr ? &pocket : largest;
        // The other lung, or a piece that consolidation cut off, lies level with the largest part. Bowel lies below it.
        const int lowest_top = largest->box.begin.z + largest->box.size().z / 3;
        const bool level = pocket.box.end.z > lowest_top && pocket.box.begin.z < largest->box.end.z;
        const bool whole_lung = pocket.voxel_count * 8 >= largest->voxel_count;
        if (level && (whole_lung || (density >= lightest_fragment_hu && open <= most_open_fragment))) {
            paint(air, pocket, 1);
        }
    }
    if (largest != nullptr) {
        remove_gas_below(hu, largest->box, air);
    }
    return air;
}

}  // namespace nodulekit::lungs
