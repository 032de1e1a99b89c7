#pragma once

#include <string>
#include <vector>

#include "nodulekit/eval/interval.h"

namespace nodulekit {

/// A table for a paper. Its cells stay plain text in either form.
struct TextTable {
    [[nodiscard]] std::string as_markdown() const;
    [[nodiscard]] std::string as_latex() const;

    std::string caption;
    /// The first is the heading.
    std::vector<std::vector<std::string>> rows;
};

std::string percent_with_interval(double share, const Interval& interval);

}  // namespace nodulekit
