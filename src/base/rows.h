#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "nodulekit/base/text.h"

namespace nodulekit {

/// Splits text into rows of trimmed cells, by RFC 4180 with any line ending.
class Rows {
public:
    Rows(std::string_view text, char separator) : rest_(text), separator_(separator) {}

    /// Moves to the next row that holds anything.
    bool next() {
        while (!rest_.empty()) {
            line_ = next_line_++;
            read_row();
            if (std::ranges::any_of(cells(), [](const std::string& cell) { return !cell.empty(); })) {
                return true;
            }
        }
        return false;
    }

    [[nodiscard]] std::span<const std::string> cells() const { return {cells_.data(), count_}; }
    [[nodiscard]] std::size_t line() const { return line_; }
    [[nodiscard]] char separator() const { return separator_; }
    [[nodiscard]] bool quote_left_open() const { return quote_left_open_; }

private:
    void read_row() {
        count_ = 0;
        char ending = separator_;
        while (ending == separator_) {
            // The strings are kept from row to row, so that a large table allocates nothing.
            std::string& cell = count_ < cells_.size() ? cells_[count_] : cells_.emplace_back();
            ++count_;
            read_cell(cell);
            ending = rest_.empty() ? '\n' : rest_.front();
            rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
        }
    }

    void read_cell(std::string& cell) {
        cell.clear();
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
        while (rest_.starts_with('"')) {
            const std::size_t close = rest_.find('"', 1);
            quote_left_open_ = close == std::string_view::npos;
            const std::string_view quoted = rest_.substr(1, close - 1);
            next_line_ += static_cast<std::size_t>(std::ranges::count(quoted, '\n'));
            rest_.remove_prefix(quote_left_open_ ? rest_.size() : close + 1);
            cell.append(quoted).append(rest_.starts_with('"') ? "\"" : "");
        }
        const auto* end =
            std::ranges::find_if(rest_, [&](char c) { return c == separator_ || c == '\n' || c == '\r'; });
        cell.append(rest_.begin(), end);
        rest_ = {end, rest_.end()};
        if (const std::string_view trimmed = trim(cell); trimmed.size() != cell.size()) {
            cell = std::string(trimmed);
        }
    }

    std::string_view rest_;
    char separator_;
    std::vector<std::string> cells_;
    std::size_t count_ = 0;
    std::size_t line_ = 0;
    std::size_t next_line_ = 1;
    bool quote_left_open_ = false;
};

}  // namespace nodulekit
