#include "nodulekit/geometry/morphology.h"

#include <numeric>
#include <string_view>
#include <utility>

#include "nodulekit/base/parallel.h"

namespace nodulekit {
namespace {

/// Squared distances in a byte, where `reached` is the radius. Saturating byte arithmetic runs 16 voxels at a time.
constexpr int reached = 250;
constexpr std::uint8_t unreached = 255;

/// One axis of a separable distance transform that looks no further than the radius.
Mask spread_along(const Mask& distances, int axis, double radius_mm) {
    const double step = distances.grid().spacing_mm()[axis] / radius_mm;
    const Index size = distances.size();
    const int reach = static_cast<int>(std::min<double>(1 / step + 1e-6, size[axis] - 1));
    Mask result(distances.grid());
    parallel_for(size.z, [&](int z) {
        std::ranges::fill(result.slice(z), unreached);
        for (int shift = -reach; shift <= reach; ++shift) {
            const auto cost = static_cast<std::uint8_t>(std::lround(reached * (shift * step) * (shift * step)));
            const auto ceiling = static_cast<std::uint8_t>(unreached - cost);
            Index by;
            by[axis] = shift;
            if (z + by.z < 0 || z + by.z >= size.z) {
                continue;
            }
            const int begin = std::max(0, -by.x);
            const int count = size.x - std::abs(by.x);
            for (int y = std::max(0, -by.y); y < std::min(size.y, size.y - by.y); ++y) {
                const std::uint8_t* __restrict in = &distances[Index{begin, y, z} + by];
                std::uint8_t* __restrict out = &result[{begin, y, z}];
                for (int x = 0; x < count; ++x) {
                    out[x] = std::min(out[x], static_cast<std::uint8_t>(std::min(in[x], ceiling) + cost));
                }
            }
        }
    });
    return result;
}

Mask distances_to(const Mask& mask, bool foreground, double radius_mm) {
    Mask distances = select(mask, [=](std::uint8_t v) { return (v != 0) == foreground ? std::uint8_t{0} : unreached; });
    for (int axis = 0; axis < 3; ++axis) {
        distances = spread_along(distances, axis, radius_mm);
    }
    return distances;
}

/// A mask as runs, with a union-find forest over them.
class RunForest {
public:
    explicit RunForest(const Mask& mask) {
        const int width = mask.size().x;
        Box{{}, {1, mask.size().y, mask.size().z}}.for_each([&](const Index& start) {
            row_starts_.push_back(runs_.size());
            const std::uint8_t* row = &mask[start];
            const std::uint8_t* end = row + width;
            const auto set = [](std::uint8_t v) { return v != 0; };
            for (const std::uint8_t* at = std::find_if(row, end, set); at != end; at = std::find_if(at, end, set)) {
                const std::uint8_t* first = std::exchange(at, std::find(at, end, 0));
                runs_.push_back({{static_cast<int>(first - row), start.y, start.z}, static_cast<int>(at - first)});
            }
        });
        row_starts_.push_back(runs_.size());
        parents_.resize(runs_.size());
        std::ranges::iota(parents_, 0);
    }

    void join_rows(std::size_t row, std::size_t other) {
        std::size_t a = row_starts_[row];
        std::size_t b = row_starts_[other];
        while (a < row_starts_[row + 1] && b < row_starts_[other + 1]) {
            const int a_end = runs_[a].first.x + runs_[a].length;
            const int b_end = runs_[b].first.x + runs_[b].length;
            if (runs_[a].first.x < b_end && runs_[b].first.x < a_end) {
                const std::size_t a_root = root(a);
                const std::size_t b_root = root(b);
                parents_[std::max(a_root, b_root)] = std::min(a_root, b_root);
            }
            ++(a_end < b_end ? a : b);
        }
    }

    std::vector<Component> components() {
        std::vector<Component> result;
        std::vector<std::size_t> component_of(runs_.size());
        for (std::size_t i = 0; i < runs_.size(); ++i) {
            const Run& run = runs_[i];
            const Index end = run.first + Index{run.length, 1, 1};
            if (root(i) == i) {
                component_of[i] = result.size();
                result.push_back({{}, 0, {run.first, end}});
            }
            Component& component = result[component_of[root(i)]];
            component.runs.push_back(run);
            component.voxel_count += static_cast<std::size_t>(run.length);
            component.box = component.box.joined({run.first, end});
        }
        return result;
    }

private:
    std::size_t root(std::size_t run) {
        while (parents_[run] != run) {
            run = parents_[run] = parents_[parents_[run]];
        }
        return run;
    }

    std::vector<Run> runs_;
    std::vector<std::size_t> row_starts_;
    std::vector<std::size_t> parents_;
};

}  // namespace

Mask dilate(const Mask& mask, double radius_mm) {
    return select(distances_to(mask, true, radius_mm), [](std::uint8_t d) { return d <= reached; });
}

Mask erode(const Mask& mask, double radius_mm) {
    return select(distances_to(mask, false, radius_mm), [](std::uint8_t d) { return d > reached; });
}

Box bounding_box(const Mask& mask) { return bounding_box(mask, mask.grid().box()); }

Box bounding_box(const Mask& mask, const Box& part) {
    Box box{part.end, part.begin};
    Box{part.begin, {part.begin.x + 1, part.end.y, part.end.z}}.for_each([&](const Index& start) {
        const std::string_view row(reinterpret_cast<const char*>(&mask[start]),
                                   static_cast<std::size_t>(part.size().x));
        if (const std::size_t first = row.find_first_not_of('\0'); first != std::string_view::npos) {
            box = box.joined({start + Index{static_cast<int>(first), 0, 0},
                              start + Index{static_cast<int>(row.find_last_not_of('\0')) + 1, 1, 1}});
        }
    });
    return box;
}

void subtract(Mask& mask, const Mask& other) {
    std::ranges::transform(mask.voxels(), other.voxels(), mask.voxels().begin(), std::greater{});
}

VoxelPoint Component::centre() const {
    Vector sum;
    for_each([&](const Index& i) { sum = sum + as_vector(i); });
    return VoxelPoint{} + sum * (1 / static_cast<double>(voxel_count));
}

std::vector<Component> connected_components(const Mask& mask, Connect connect) {
    RunForest forest(mask);
    const auto rows_per_slice = static_cast<std::size_t>(mask.size().y);
    for (std::size_t row = 0; row < rows_per_slice * static_cast<std::size_t>(mask.size().z); ++row) {
        if (row % rows_per_slice > 0) {
            forest.join_rows(row, row - 1);
        }
        if (connect == Connect::in_3d && row >= rows_per_slice) {
            forest.join_rows(row, row - rows_per_slice);
        }
    }
    std::vector<Component> components = forest.components();
    std::ranges::stable_sort(components, std::greater{}, &Component::voxel_count);
    return components;
}

void paint(Mask& mask, const Component& component, std::uint8_t value) {
    for (const Run& run : component.runs) {
        std::fill_n(&mask[run.first], run.length, value);
    }
}

void fill_holes_in_slices(Mask& mask) {
    const Mask background = select(mask, [](std::uint8_t v) { return v == 0; });
    for (const Component& gap : connected_components(background, Connect::within_slices)) {
        const Box& box = gap.box;
        if (box.begin.x > 0 && box.begin.y > 0 && box.end.x < mask.size().x && box.end.y < mask.size().y) {
            paint(mask, gap, 1);
        }
    }
}

}  // namespace nodulekit
