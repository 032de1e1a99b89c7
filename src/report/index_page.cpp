#include <cctype>
#include <format>

#include "nodulekit/base/text.h"
#include "nodulekit/report/pages.h"
#include "report/document.h"

namespace nodulekit::report {
namespace {

std::string link_to(std::string_view file, std::string_view text) {
    const std::string address =
        percent_encoded(file, [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-'; });
    return std::format("<a href='{}'>{}</a>", address, markup_text(text));
}

std::vector<std::string> cells_of(const IndexEntry& entry) {
    const std::string name = entry.page.empty() ? markup_text(entry.id) : link_to(entry.page, entry.id);
    if (entry.result == nullptr) {
        return {name, "not searched", "", "", markup_text(entry.reason)};
    }
    const std::span<const ReportedFinding> findings = entry.result->over_threshold();
    const std::string notes = markup_text(join(entry.result->cautions, "; "));
    if (findings.empty()) {
        return {name, "0", "", "", notes};
    }
    const Measurement largest =
        std::ranges::max(findings, {}, [](const ReportedFinding& f) { return f.measurement.long_axis_mm; }).measurement;
    return {name, std::to_string(findings.size()), std::format("{:.3f}", findings.front().probability),
            std::format("{:.1f} mm, {}", largest.long_axis_mm, name_of(largest.texture)), notes};
}

}  // namespace

std::string index_page(const std::vector<IndexEntry>& entries) {
    std::string rows =
        table_row(std::vector<std::string>{"Scan", "Findings", "Highest probability", "Largest", "Notes"}, "th");
    std::size_t searched = 0;
    std::size_t with_findings = 0;
    for (const IndexEntry& entry : entries) {
        rows += table_row(cells_of(entry));
        if (entry.result != nullptr) {
            ++searched;
            with_findings += entry.result->over_threshold().empty() ? 0U : 1U;
        }
    }
    return document(
        "Lung nodule findings",
        std::format("<p>{} searched, {} with findings{}.</p>\n<div class='table'><table>{}</table></div>\n",
                    counted(searched, "scan"), with_findings,
                    searched < entries.size() ? std::format("; <b>{} not searched</b>", entries.size() - searched) : "",
                    rows));
}

}  // namespace nodulekit::report
