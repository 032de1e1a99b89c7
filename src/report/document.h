#pragma once

#include <span>
#include <string>

#include "nodulekit/geometry/point.h"

namespace nodulekit::report {

/// A whole page, with the shared style and script. `title` is text and `body` is HTML.
std::string document(std::string_view title, std::string_view body);

/// Cells and headings are HTML.
std::string table_row(std::span<const std::string> cells, std::string_view tag = "td");

std::string position_text(const WorldPoint& point);

}  // namespace nodulekit::report
