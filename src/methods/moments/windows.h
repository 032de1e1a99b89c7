#pragma once

#include "nodulekit/base/config.h"
#include "nodulekit/detect/boxes.h"

namespace nodulekit::moments {

/// The share of any square of one slice that a mask of ones and zeros fills.
class Coverage {
public:
    Coverage(const Mask& mask, int slice);

    /// `corner`'s slice is not looked at.
    [[nodiscard]] double of(const Index& corner, int side) const {
        const auto sum = [&](int x, int y) { return sums_[{corner.x + x, corner.y + y, 0}]; };
        return static_cast<double>(sum(side, side) - sum(0, side) - sum(side, 0) + sum(0, 0)) / (side * side);
    }

private:
    Volume<int> sums_;
};

struct Windows {
    explicit Windows(Config& config);

    /// Visits the corner and side of each window of a slice, the larger windows first.
    template <class Visit>
    void for_each(const Index& size, int slice, const Visit& visit) const {
        for (const int side : sides) {
            for (int y = 0; y + side <= size.y; y += stride) {
                for (int x = 0; x + side <= size.x; x += stride) {
                    visit(Index{x, y, slice}, side);
                }
            }
        }
    }

    /// Those with over `share` of nodule pixels, less any that a larger one covers, each scored by its share.
    [[nodiscard]] std::vector<ScoredCuboid> accepted(const Mask& nodule_pixels, int slice) const;

    /// Descending.
    std::vector<int> sides;
    int stride;
    double share;
};

/// One box for each group of a slice's windows that touch. Its score is high where the group is round and wide, and
/// low where it is a speck or runs along a vessel or the wall.
std::vector<ScoredCuboid> merge_windows(const std::vector<ScoredCuboid>& windows, const Mask& nodule_pixels, int slice);

}  // namespace nodulekit::moments
