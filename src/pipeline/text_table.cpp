#include "pipeline/text_table.h"

#include <format>

#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

std::string markdown_text(std::string_view text) {
    std::string result;
    for (const char letter : printable(text)) {
        result.append(std::string_view("\\`*_[]<>|&~$").contains(letter) ? "\\" : "") += letter;
    }
    return result;
}

std::string latex_text(std::string_view text) {
    std::string result;
    for (const char letter : printable(text)) {
        if (std::string_view("#$%&_{}").contains(letter)) {
            result += std::format("\\{}", letter);
        } else if (std::string_view("\\^~<>|[]*").contains(letter)) {
            result += std::format("\\symbol{{{}}}", int{letter});
        } else {
            result += letter;
        }
    }
    return result;
}

std::string cells_text(std::vector<std::string> row, std::string (*escape)(std::string_view),
                       std::string_view separator) {
    std::ranges::transform(row, row.begin(), escape);
    return join(row, separator);
}

}  // namespace

std::string TextTable::as_markdown() const {
    std::vector<std::vector<std::string>> lines = rows;
    lines.emplace(lines.begin() + 1, rows.front().size(), "---");
    std::string text = markdown_text(caption) + "\n\n";
    for (const std::vector<std::string>& row : lines) {
        text += std::format("| {} |\n", cells_text(row, markdown_text, " | "));
    }
    return text;
}

std::string TextTable::as_latex() const {
    std::string text = std::format("\\begin{{table*}}\n\\caption{{{}}}\n\\begin{{tabular}}{{l{}}}\n\\hline\n",
                                   latex_text(caption), std::string(rows.front().size() - 1, 'r'));
    for (const std::vector<std::string>& row : rows) {
        text += std::format("{} \\\\{}\n", cells_text(row, latex_text, " & "), &row == &rows.front() ? " \\hline" : "");
    }
    return text + "\\hline\n\\end{tabular}\n\\end{table*}\n";
}

std::string percent_with_interval(double share, const Interval& interval) {
    return std::format("{:.1f} ({:.1f} to {:.1f})", 100 * share, 100 * interval.low, 100 * interval.high);
}

}  // namespace nodulekit
