#include "lungs/steps.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/data/case.h"

namespace nodulekit::lungs {
namespace {

constexpr double furthest_from_midline_mm = 70;
constexpr int sidestep = 2;

/// The cheapest path from the front of a slice to its back, as an x for each row. Crossing lung is dear, the more so
/// the lighter it is, so where the lungs touch the path follows the faint line of pleura between them.
std::vector<int> dividing_path(const CtVolume& hu, double midline_x, const Mask& air, int z) {
    const Index size = hu.size();
    const double reach = furthest_from_midline_mm / hu.grid().spacing_mm().x;
    const int first = std::clamp(static_cast<int>(midline_x - reach), 0, size.x - 1);
    const int width = std::clamp(static_cast<int>(midline_x + reach), first, size.x - 1) - first + 1;
    Volume<float> total(Grid({width, size.y, 1}, {}, hu.grid().steps_mm()));
    const auto crossing = [&](int x, int y) {
        const Index voxel{first + x, y, z};
        return air[voxel] != 0 ? static_cast<float>(hu[voxel]) * static_cast<float>(hu[voxel]) * 1e-6F : 0.0F;
    };
    // The cheapest way into (x, y) from the row before. A sidestep pays for every voxel that it passes.
    const auto arrive = [&](int x, int y) {
        std::pair<float, int> best{total[{x, y - 1, 0}], x};
        for (const int direction : {-1, 1}) {
            float passed = 0;
            for (int from = x + direction; std::abs(from - x) <= sidestep && from >= 0 && from < width;
                 from += direction) {
                passed += 0.002F + crossing(from, y) / 2;
                best = std::min(best, {total[{from, y - 1, 0}] + passed, from});
            }
        }
        return best;
    };
    total.grid().box().for_each([&](const Index& i) {
        const auto off_centre = static_cast<float>(std::abs(first + i.x - midline_x) / reach);
        total[i] = crossing(i.x, i.y) + 0.05F * off_centre + (i.y == 0 ? 0 : arrive(i.x, i.y).first);
    });
    const float* last_row = total.row(size.y - 1, 0);
    auto x = static_cast<int>(std::min_element(last_row, last_row + width) - last_row);
    std::vector<int> path(static_cast<std::size_t>(size.y));
    for (int y = size.y - 1; y >= 0; --y) {
        path[static_cast<std::size_t>(y)] = first + x;
        x = y > 0 ? arrive(x, y).second : x;
    }
    return path;
}

}  // namespace

void label_sides(const CtVolume& hu, double midline_x, Mask& air) {
    parallel_for(hu.size().z, [&](int z) {
        int y = 0;
        for (const int divide : dividing_path(hu, midline_x, air, z)) {
            std::uint8_t* row = air.row(y++, z);
            std::replace(row + divide, row + hu.size().x, std::uint8_t{right_lung}, std::uint8_t{left_lung});
        }
    });
}

}  // namespace nodulekit::lungs
