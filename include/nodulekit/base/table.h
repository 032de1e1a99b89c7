#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nodulekit/base/files.h"

namespace nodulekit {

constexpr std::size_t max_table_bytes = std::size_t{512} << 20;

struct Column {
    std::string name;
    bool required = true;
    /// Another name for it.
    std::string alias = {};
};

/// One row of a table. Cells are numbered as the columns were asked for, whatever their order in the file.
class TableRow {
public:
    TableRow(std::span<const Column> columns, std::span<const std::string_view> cells, bool decimal_commas)
        : columns_(columns), cells_(cells), decimal_commas_(decimal_commas) {}

    [[nodiscard]] bool has(std::size_t column) const { return !cells_[column].empty(); }
    [[nodiscard]] std::string_view text(std::size_t column) const;
    [[nodiscard]] double number(std::size_t column) const;

private:
    std::span<const Column> columns_;
    std::span<const std::string_view> cells_;
    bool decimal_commas_;
};

/// Reads a table as programs and spreadsheets save it: commas, semicolons or tabs; quotes; any letter case and column
/// order; titles above the header, blank rows and repeated headers. A failure, `visit`'s too, names the file and line.
void read_table(const fs::path& path, const std::vector<Column>& columns,
                const std::function<void(const TableRow&)>& visit);

/// One column of a table, or the first cell of every line where no header names `column`.
std::vector<std::string> read_list(const fs::path& path, const std::string& column);

/// `text` as a CSV cell that a spreadsheet shows as text and never runs as a formula. `read_table` undoes it.
std::string csv_cell(std::string_view text);

}  // namespace nodulekit
