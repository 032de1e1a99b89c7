#include "pipeline/exports.h"

#include <ranges>

#include "data/json_types.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/text.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/imaging/dicom_results.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/imaging/picture.h"
#include "nodulekit/pipeline/detect.h"
#include "nodulekit/report/pages.h"

namespace nodulekit {
namespace {

constexpr std::string_view always_written = "png";
constexpr std::string_view detector_masks_suffix = ".masks.nii.gz";
constexpr std::string_view segmentation_suffix = ".seg.dcm";

struct Job {
    const DicomSeries* dicom;
    const MeasuredScan& measured;
    const fs::path& stem;

    [[nodiscard]] fs::path file(std::string_view suffix) const { return fs::path(stem) += suffix; }
};

void write_markups(const Job& job, const fs::path& path) {
    Json points = Json::array();
    for (const ReportedFinding& finding : job.measured.result.over_threshold()) {
        const Measurement& size = finding.measurement;
        points.push_back({{"label", std::format("Nodule {}", points.size() + 1)},
                          {"description",
                           std::format("probability {:.3f}, {}, {:.1f} x {:.1f} mm, {:.0f} mm3", finding.probability,
                                       name_of(size.texture), size.long_axis_mm, size.short_axis_mm, size.volume_mm3)},
                          {"position", finding.centre},
                          {"positionStatus", "defined"},
                          {"locked", true}});
    }
    const Json list{
        {"type", "Fiducial"}, {"coordinateSystem", "LPS"}, {"coordinateUnits", "mm"}, {"controlPoints", points}};
    // Slicer takes the format's version from this address, and does not fetch it.
    constexpr const char* schema =
        "https://raw.githubusercontent.com/Slicer/Slicer/main/Modules/Loadable/Markups/Resources/Schema/"
        "markups-schema-v1.0.0.json#";
    write_file(path, to_text({{"@schema", schema}, {"markups", Json::array({list})}}, 2) + "\n");
}

/// A voxel holds the rank of the most probable finding that claims it.
template <class Masks>
void write_label_map(const Case& scan, const Masks& masks, const fs::path& path) {
    const Grid& grid = is_sheared(scan.stored_grid()) ? scan.hu.grid() : scan.stored_grid();
    CtVolume labels(grid, 0);
    std::int16_t rank = 0;
    for (const Mask& mask : masks) {
        ++rank;
        for_voxels_under(mask, grid, [&](const Index& i) { labels[i] = labels[i] == 0 ? rank : labels[i]; });
    }
    write_image_file(labels, path);
}

void write_segmentation(const Job& job, const fs::path& path) {
    if (job.measured.outlines.empty()) {
        log::info("{}: has no finding, and a DICOM SEG cannot be empty, so none is written", job.measured.result.id);
    } else {
        write_dicom_segmentation(*job.dicom, job.measured, path);
    }
}

struct Kind {
    std::string_view name;
    std::string_view suffix;
    bool needs_dicom;
    void (*write)(const Job&, const fs::path&);
};

/// In the order of writing: the SR refers to the SEG, and a source that cannot be referred to leaves no other file.
constexpr std::array<Kind, 6> kinds{{
    {"seg", segmentation_suffix, true, write_segmentation},
    {"sr", ".sr.dcm", true,
     [](const Job& job, const fs::path& path) {
         write_dicom_report(*job.dicom, job.measured.result, job.file(segmentation_suffix), path);
     }},
    {"slicer", ".mrk.json", false, write_markups},
    {"nifti", label_map_suffix, false,
     [](const Job& job, const fs::path& path) {
         write_label_map(job.measured.scan, job.measured.outlines | std::views::transform(&Outline::mask), path);
     }},
    {"html", page_suffix, false,
     [](const Job& job, const fs::path& path) { write_file(path, report::scan_page(job.measured)); }},
    {always_written, ".png", false,
     [](const Job& job, const fs::path& path) {
         draw_findings(job.measured.scan, job.measured.result.over_threshold(), path);
     }},
}};

}  // namespace

std::vector<std::string> export_names() {
    std::vector<std::string> names;
    for (const Kind& kind : kinds) {
        if (kind.name != always_written) {
            names.emplace_back(kind.name);
        }
    }
    names.emplace_back("none");
    return names;
}

std::vector<std::string> default_exports() { return {has_image_formats() ? "html" : "none"}; }

Exports::Exports(const std::vector<std::string>& names) {
    for (const std::string& typed : names) {
        const std::string name = lower_case(trim(typed));
        if (!std::ranges::contains(export_names(), name)) {
            throw UsageError("--export: '{}' is not one of {}", typed, join(export_names(), ", "));
        }
        if (!has_image_formats() && name != "none" && name != "slicer") {
            throw UsageError("--export {}: this build has no imaging libraries; use the full build", name);
        }
        names_.insert(name);
    }
    if (names_.contains("sr")) {
        names_.emplace("seg");
    }
    if (has_image_formats()) {
        names_.emplace(always_written);
    }
}

std::set<std::string> Exports::suffixes_for(const ScanSource& source) const {
    std::set<std::string> suffixes;
    for (const Kind& kind : kinds) {
        if (names_.contains(kind.name) && (source.dicom || !kind.needs_dicom)) {
            suffixes.emplace(kind.suffix);
        }
    }
    return suffixes;
}

std::set<std::string> Exports::all_suffixes() {
    std::set<std::string> suffixes{std::string(detector_masks_suffix)};
    std::ranges::for_each(kinds, [&](const Kind& kind) { suffixes.emplace(kind.suffix); });
    return suffixes;
}

void Exports::write(const ScanSource& source, const MeasuredScan& measured, const std::set<std::string>& suffixes,
                    const fs::path& stem) const {
    if (names_.contains("seg") && !source.dicom) {
        log::warning("{}: gets no DICOM SR or SEG: they refer to source slices, and it is not a DICOM series",
                     source.path.string());
    }
    const Job job{source.dicom ? &*source.dicom : nullptr, measured, stem};
    for (const Kind& kind : kinds) {
        if (suffixes.contains(std::string(kind.suffix)) && (source.dicom || !kind.needs_dicom)) {
            kind.write(job, job.file(kind.suffix));
        }
    }
    if (measured.detector_masks != nullptr && has_image_formats()) {
        write_label_map(measured.scan, *measured.detector_masks, job.file(detector_masks_suffix));
    }
}

}  // namespace nodulekit
