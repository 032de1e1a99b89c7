#include <format>

#include "nodulekit/base/text.h"
#include "nodulekit/report/pages.h"
#include "report/document.h"
#include "report/figures.h"

namespace nodulekit::report {
namespace {

constexpr int slices_each_side = 7;

std::string findings_table(std::span<const ReportedFinding> findings) {
    std::string rows =
        table_row(std::vector<std::string>{"Finding", "Probability", "Type", "Lung", "Slice", "Long × short, mm",
                                           "Volume, mm³", "Mean HU", "x, y, z, mm (LPS)"},
                  "th");
    std::size_t rank = 0;
    for (const ReportedFinding& finding : findings) {
        const Measurement& measured = finding.measurement;
        rows += table_row(std::vector<std::string>{
            std::format("<a href='#finding-{0}'>{0}</a>", ++rank), std::format("{:.3f}", finding.probability),
            std::string(name_of(measured.texture)), std::string(finding.lung()), std::to_string(finding.slice),
            std::format("{:.1f} × {:.1f}", measured.long_axis_mm, measured.short_axis_mm),
            std::format("{:.0f}", measured.volume_mm3), std::format("{:.0f}", measured.mean_hu),
            position_text(finding.centre)});
    }
    return std::format("<div class='table'><table>{}</table></div>\n", rows);
}

std::string finding_section(const MeasuredScan& measured, std::size_t index) {
    const ReportedFinding& finding = measured.result.findings[index];
    const Measurement& size = finding.measurement;
    return std::format(
        "<h2 id='finding-{0}'>Finding {0}: {1}, {2:.1f} × {3:.1f} mm, {4} lung</h2>\n"
        "<p class='quiet'>Probability {5:.3f}; {6:.0f} mm³; mean {7:.0f} HU; slice {8}</p>\n{9}",
        index + 1, name_of(size.texture), size.long_axis_mm, size.short_axis_mm, finding.lung(), finding.probability,
        size.volume_mm3, size.mean_hu, finding.slice,
        three_planes(measured.scan, {finding.centre, std::max(finding.diameter_mm, size.long_axis_mm)},
                     &measured.outlines[index].mask, slices_each_side));
}

}  // namespace

std::string scan_page(const MeasuredScan& measured) {
    const ScanResult& result = measured.result;
    const std::span<const ReportedFinding> findings = result.over_threshold();
    const Grid& grid = measured.scan.stored_grid();
    std::string body = std::format(
        "<p class='quiet'>{} × {} × {} voxels of {:.2f} × {:.2f} × {:.2f} mm</p>\n<p><b>{}</b> at probability {:.2f} "
        "or more.</p>\n",
        grid.size().x, grid.size().y, grid.size().z, grid.spacing_mm().x, grid.spacing_mm().y, grid.spacing_mm().z,
        findings.empty() ? "No finding" : counted(findings.size(), "finding"), result.threshold);
    for (const std::string& caution : result.cautions) {
        body += std::format("<p class='caution'>Caution: {}.</p>\n", markup_text(caution));
    }
    body += (findings.empty() ? "" : findings_table(findings)) + locator(measured);
    body += std::format(
        "<p class='quiet'>Drag a slider, or click a picture and use the wheel or the arrow keys.{}</p>\n",
        findings.empty() ? "" : " <label><input type='checkbox' id='outlines' checked> Show outlines</label>");
    for (std::size_t index = 0; index < findings.size(); ++index) {
        body += finding_section(measured, index);
    }
    body += std::format(
        "<h2>The lungs, from the head down</h2>\n<p class='quiet'>A selection of slices, at reduced resolution.</p>\n"
        "<div class='wide'>{}</div>\n",
        chest_slices(measured));
    return document(result.id, body);
}

}  // namespace nodulekit::report
