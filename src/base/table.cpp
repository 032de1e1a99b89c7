#include "nodulekit/base/table.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/rows.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr std::string_view separators = ",;\t|";
constexpr std::size_t max_title_rows = 50;
constexpr std::size_t absent = std::string_view::npos;

/// A spreadsheet would run it as a formula, or our reader take it for a comment or for a guarded cell.
bool needs_guard(std::string_view text) { return text.find_first_of("=+-@\t\r#'") == 0; }

std::string load(const fs::path& path) {
    std::string text = read_text(path, max_table_bytes);
    if (text.find('\0') != absent) {
        throw Error("{}: is not UTF-8 text; save it as \"CSV UTF-8\"", path.string());
    }
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    for (std::size_t at = text.find(byte_order_mark); at != absent; at = text.find(byte_order_mark, at)) {
        text.replace(at, byte_order_mark.size(), "   ");  // Files joined with cat hold one each.
    }
    return text;
}

/// "Coord X", "coord_x" and "coordX" name one column.
bool names(std::string_view cell, const Column& column) {
    const auto letters = [](std::string_view name) {
        std::string result = lower_case(name);
        std::erase_if(result, [](unsigned char c) { return std::isalnum(c) == 0; });
        return result;
    };
    const auto spells = [&](const std::string& name) {
        return !name.empty() && cell.size() <= 2 * name.size() + 8 && letters(cell) == letters(name);
    };
    return spells(column.name) || spells(column.alias);
}

/// Where each column lies in a row, were `cells` the header.
std::vector<std::size_t> locate(std::span<const std::string> cells, const std::vector<Column>& columns) {
    std::vector<std::size_t> places;
    for (const Column& column : columns) {
        const auto matches = [&](const std::string& cell) { return names(cell, column); };
        if (std::ranges::count_if(cells, matches) > 1) {
            throw Error("two columns are named '{}'", column.name);
        }
        const auto found = std::ranges::find_if(cells, matches);
        places.push_back(found == cells.end() ? absent : static_cast<std::size_t>(found - cells.begin()));
    }
    return places;
}

std::vector<std::string> missing(const std::vector<std::size_t>& places, const std::vector<Column>& columns) {
    std::vector<std::string> result;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].required && places[i] == absent) {
            result.push_back(columns[i].name);
        }
    }
    return result;
}

struct HeaderSearch {
    std::optional<Rows> at_header;
    std::vector<std::string> fewest_missing;
};

HeaderSearch find_header(std::string_view text, const std::vector<Column>& columns) {
    HeaderSearch search{std::nullopt, missing(locate({}, columns), columns)};
    for (const char separator : separators) {
        Rows rows(text, separator);
        for (std::size_t row = 0; row < max_title_rows && rows.next(); ++row) {
            const std::vector<std::string> lacking = missing(locate(rows.cells(), columns), columns);
            if (lacking.empty()) {
                return {rows, {}};
            }
            if (lacking.size() < search.fewest_missing.size()) {
                search.fewest_missing = lacking;
            }
        }
    }
    return search;
}

std::size_t filled_width(std::span<const std::string> cells) {
    std::size_t width = cells.size();
    while (width > 0 && cells[width - 1].empty()) {
        --width;
    }
    return width;
}

/// `rows` stands at the header.
void visit_rows(Rows& rows, const std::vector<Column>& columns, const std::function<void(const TableRow&)>& visit) {
    std::vector<std::size_t> places = locate(rows.cells(), columns);
    std::size_t width = rows.cells().size();
    std::vector<std::string_view> picked(columns.size());
    while (rows.next()) {
        try {
            const std::span<const std::string> cells = rows.cells();
            if (rows.quote_left_open()) {
                throw Error("a quote is opened and never closed");
            }
            if (cells[0].starts_with("# ")) {
                continue;
            }
            const auto starts_header = [&](const std::string& cell) {
                return !cell.empty() && std::isalpha(static_cast<unsigned char>(cell[0])) != 0 &&
                       names(cell, columns[0]);
            };
            if (std::ranges::any_of(cells, starts_header)) {
                places = locate(cells, columns);
                width = cells.size();
                continue;
            }
            if (filled_width(cells) > width) {
                throw Error("{} cells under a header of {}; a decimal comma needs quotes or another separator",
                            cells.size(), width);
            }
            for (std::size_t i = 0; i < columns.size(); ++i) {
                picked[i] = places[i] < cells.size() ? std::string_view(cells[places[i]]) : "";
            }
            visit(TableRow(columns, picked, rows.separator() != ','));
        } catch (const Error& error) {
            throw Error("line {}: {}", rows.line(), error.what());
        }
    }
}

std::string_view without_guard(std::string_view cell) {
    return cell.starts_with('\'') && needs_guard(cell.substr(1)) ? cell.substr(1) : cell;
}

/// Without a header, a title or a footer would count as an item. It gives itself away by being unlike all the others.
void refuse_odd_ends(const std::vector<std::string>& items, const std::string& column) {
    const auto shape = [](const std::string& item) {
        return std::pair(item.find_first_of(" `") != absent, item.find_first_of("0123456789") != absent);
    };
    if (items.size() < 4 || !std::all_of(items.begin() + 2, items.end() - 1,
                                         [&](const std::string& item) { return shape(item) == shape(items[1]); })) {
        return;
    }
    for (const std::string& end : {items.front(), items.back()}) {
        if (shape(end) != shape(items[1])) {
            throw Error("'{}' is unlike the other lines; remove it or, if it is an id, put a line '{}' on top",
                        end.substr(0, 80), column);
        }
    }
}

}  // namespace

std::string_view TableRow::text(std::size_t column) const {
    if (!has(column)) {
        throw Error("'{}' is empty", columns_[column].name);
    }
    return without_guard(cells_[column]);
}

double TableRow::number(std::size_t column) const {
    const std::string_view cell = text(column);
    if (const std::optional<double> value = parse_number(cell)) {
        return *value;
    }
    // No quantity here reaches the thousands, so a lone comma is a decimal comma, unless it could be a grouping mark in
    // a comma-separated file.
    std::string pointed(cell);
    const std::size_t comma = pointed.find(',');
    if (comma != absent && (decimal_commas_ || pointed.size() - comma != 4 || pointed.starts_with("0,"))) {
        pointed[comma] = '.';
    }
    if (const std::optional<double> value = parse_number(pointed)) {
        return *value;
    }
    throw Error("'{}' is '{}', which is not a plain number such as -12.5", columns_[column].name, cell.substr(0, 80));
}

void read_table(const fs::path& path, const std::vector<Column>& columns,
                const std::function<void(const TableRow&)>& visit) {
    const std::string text = load(path);
    with_context(path.string(), [&] {
        HeaderSearch search = find_header(text, columns);
        if (!search.at_header) {
            throw Error("no header row names {}", join(search.fewest_missing, ", "));
        }
        visit_rows(*search.at_header, columns, visit);
    });
}

std::vector<std::string> read_list(const fs::path& path, const std::string& column) {
    const std::string text = load(path);
    const std::vector<Column> columns{{column}};
    std::vector<std::string> items;
    with_context(path.string(), [&] {
        if (HeaderSearch search = find_header(text, columns); search.at_header) {
            visit_rows(*search.at_header, columns, [&](const TableRow& row) { items.emplace_back(row.text(0)); });
            return;
        }
        const std::size_t first_separator = text.find_first_of(separators);
        for (Rows rows(text, first_separator == absent ? ',' : text[first_separator]); rows.next();) {
            if (filled_width(rows.cells()) > 1) {
                throw Error("line {}: several cells, and no header says which is '{}'", rows.line(), column);
            }
            if (!rows.cells()[0].starts_with("# ") && !rows.cells()[0].starts_with("sep=")) {
                items.emplace_back(without_guard(rows.cells()[0]));
            }
        }
        refuse_odd_ends(items, column);
    });
    return items;
}

std::string csv_cell(std::string_view text) {
    std::string cell = needs_guard(text) ? "'" : "";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell.find_first_of(",;\t\"\r\n") == absent ? cell : '"' + cell + '"';
}

}  // namespace nodulekit
