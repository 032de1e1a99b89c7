#pragma once

#include <algorithm>
#include <vector>

namespace nodulekit {

/// Greedy suppression: the first `limit` of `ordered` that no kept one `covers`.
template <class Item, class Covers>
std::vector<Item> keep_unsuppressed(const std::vector<Item>& ordered, std::size_t limit, const Covers& covers) {
    std::vector<Item> kept;
    for (const Item& item : ordered) {
        if (kept.size() < limit &&
            std::ranges::none_of(kept, [&](const Item& better) { return covers(better, item); })) {
            kept.push_back(item);
        }
    }
    return kept;
}

}  // namespace nodulekit
