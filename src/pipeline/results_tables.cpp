#include "pipeline/results_tables.h"

#include <format>

#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr std::string_view scans_header = "seriesuid,status,findings_over_threshold,seen_by_model,notes";

std::string measurement_cells(const Measurement& measured) {
    return std::format("{:.1f},{:.1f},{:.1f},{:.1f},{}", measured.long_axis_mm, measured.short_axis_mm,
                       measured.volume_mm3, measured.mean_hu, name_of(measured.texture));
}

void visit_scans_table(const fs::path& findings, const std::function<void(const TableRow&)>& visit) {
    const fs::path path = findings.parent_path() / scans_file;
    if (fs::exists(path) && read_text(path, max_table_bytes).starts_with(scans_header)) {
        read_table(path, {{"seriesuid"}, {"status"}, {"seen_by_model"}}, visit);
    }
}

}  // namespace

std::string findings_table(const std::vector<report::IndexEntry>& scans) {
    std::string text =
        std::format("{},lung,slice,long_axis_mm,short_axis_mm,volume_mm3,mean_hu,type\n", findings_header);
    for (const report::IndexEntry& scan : scans) {
        if (scan.result == nullptr) {
            continue;
        }
        for (const ReportedFinding& finding : scan.result->findings) {
            const bool measured = finding.probability >= scan.result->threshold;
            text += std::format("{},{},{},{}\n", finding_row(scan.id, finding), finding.lung(), finding.slice,
                                measured ? measurement_cells(finding.measurement) : ",,,,");
        }
    }
    return text;
}

std::string scans_table(const std::vector<report::IndexEntry>& scans) {
    std::string text = std::format("{}\n", scans_header);
    for (const auto& [id, result, page, reason, failed] : scans) {
        if (result != nullptr) {
            text += std::format("{},done,{},{},{}\n", csv_cell(id), result->over_threshold().size(), result->model_role,
                                csv_cell(join(result->cautions, "; ")));
        } else {
            text += std::format("{},{},,,{}\n", csv_cell(id), failed ? "failed" : "skipped", csv_cell(reason));
        }
    }
    return text;
}

BySeries<std::string> model_roles_beside(const fs::path& findings) {
    BySeries<std::string> roles;
    visit_scans_table(findings, [&](const TableRow& row) {
        if (row.has(2)) {
            roles[std::string(row.text(0))] = row.text(2);
        }
    });
    return roles;
}

std::vector<std::string> finished_series_beside(const fs::path& findings) {
    std::vector<std::string> series;
    visit_scans_table(findings, [&](const TableRow& row) {
        if (row.text(1) == "done") {
            series.emplace_back(row.text(0));
        }
    });
    return series;
}

}  // namespace nodulekit
