#pragma once

#include <algorithm>
#include <functional>

#include "kernels/product.h"
#include "nodulekit/base/parallel.h"

/// Sharing work out among the threads.
namespace nodulekit::kernels {

/// Calls `work(begin, end)` for ranges of `length` that cover `count`.
template <class Work>
void for_ranges(Size count, Size length, const Work& work) {
    parallel_for(static_cast<int>((count + length - 1) / length),
                 [&](int task) { work(task * length, std::min(count, (task + 1) * length)); });
}

/// `work(part, values)` writes `size` values, and `total` becomes their sum over the parts. A lone part has all the
/// threads for its own loops.
template <class Work>
void sum_parts(Size parts, Size size, float* total, const Work& work) {
    const Matrices further(parts - 1, size);
    parallel_for(static_cast<int>(parts), [&](int part) { work(part, part == 0 ? total : further[part - 1]); });
    for (Size part = 1; part < parts; ++part) {
        std::transform(total, total + size, further[part - 1], total, std::plus{});
    }
}

}  // namespace nodulekit::kernels
