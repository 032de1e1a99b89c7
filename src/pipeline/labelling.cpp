#include "pipeline/labelling.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"
#include "nodulekit/imaging/lidc_xml.h"
#include "pipeline/label_tables.h"

namespace nodulekit {
namespace {

/// LUNA16 keeps its tables beside the subset folders, or under evaluationScript.
fs::path table_among(const std::vector<fs::path>& inputs, const std::string& name) {
    for (const fs::path& input : inputs) {
        const fs::path root = luna16_subset_of(input / "scan") ? input / ".." : input;
        for (const fs::path& folder : {root, root / "CSVFILES", root / "evaluationScript" / "annotations"}) {
            if (std::error_code absent; fs::exists(folder / name, absent)) {
                log::info("labels from {}", (folder / name).lexically_normal().string());
                return folder / name;
            }
        }
    }
    return {};
}

lidc::SliceGeometry geometry_of(const ScanSource& source, const Grid& stored) {
    std::map<std::string, WorldPoint> position_of;
    if (source.dicom) {
        for (const DicomSlice& slice : source.dicom->slices) {
            position_of[slice.uid] = slice.position;
        }
    }
    // Some files give a z that disagrees with the slice that they name; the slice is right.
    const auto origin_of = [position_of, origin = stored.origin()](const lidc::Contour& contour) {
        const auto named = position_of.find(contour.slice_uid);
        return named != position_of.end() ? named->second : WorldPoint{origin.x, origin.y, contour.z_mm};
    };
    return {origin_of, stored.step_mm(0), stored.step_mm(1), stored.spacing_mm().z};
}

std::string likely_mistake(const Case& scan, const std::vector<Nodule>& nodules) {
    const auto all_fit = [&](const auto& reinterpret) {
        return std::ranges::all_of(nodules,
                                   [&](const Nodule& n) { return scan.in_search_region(reinterpret(n.centre)); });
    };
    if (all_fit([](const WorldPoint& p) { return WorldPoint{-p.x, -p.y, p.z}; })) {
        return "they fit as RAS, so negate coordX and coordY to get LPS";
    }
    const Grid& grid = scan.hu.grid();
    const auto is_voxel = [&](const Nodule& n) {
        return grid.contains(grid.to_world(VoxelPoint{n.centre.x, n.centre.y, n.centre.z}));
    };
    return std::ranges::all_of(nodules, is_voxel) ? "they look like voxel indices, but must be world millimetres" : "";
}

}  // namespace

LabelBook::LabelBook(const PreprocessOptions& options, const Sources& sources) : agreement_(options.agreement) {
    const bool given = !options.annotations.empty();
    const fs::path annotations =
        given ? options.annotations : table_among(options.inputs, LabelTables::annotations_file);
    const bool find_excluded = options.excluded.empty() && !given && !annotations.empty();
    tables_ = read_labels(annotations,
                          find_excluded ? table_among(options.inputs, LabelTables::excluded_file) : options.excluded);
    has_annotations_ = !annotations.empty();
    if (!has_annotations_ && !options.excluded.empty()) {
        throw UsageError("--excluded needs --annotations");
    }
    const auto named = [&](const ScanSource& source) { return tables_.contains(source.id); };
    if (!tables_.empty() && !sources.scans.empty() && std::ranges::none_of(sources.scans, named)) {
        log::warning(
            "{}: names none of these scans (its first id is '{}', theirs '{}'), so it marks them all free of nodules",
            annotations.string(), tables_.begin()->first, sources.scans.front().id);
    }

    std::vector<std::optional<lidc::Reading>> readings(sources.xml_files.size());
    parallel_for(readings.size(), [&](std::size_t i) { readings[i] = lidc::read_xml(sources.xml_files[i]); });
    std::size_t other_kinds = 0;
    for (std::optional<lidc::Reading>& reading : readings) {
        if (reading) {
            lidc::keep_fuller(std::move(*reading), readings_);
        } else {
            ++other_kinds;
        }
    }
    if (has_readings()) {
        log::info("LIDC reads of {} series in {}; skipped: {} that hold no CT reads, {} that repeat a series",
                  readings_.size(), counted(readings.size(), "XML file"), other_kinds,
                  readings.size() - other_kinds - readings_.size());
    }
}

std::optional<Labels> LabelBook::labels_for(const ScanSource& source, const std::optional<Grid>& stored) const {
    if (const auto listed = tables_.find(source.id); listed != tables_.end()) {
        return listed->second;
    }
    if (const auto read = readings_.find(source.id); read != readings_.end() && stored) {
        return lidc::consensus(read->second, geometry_of(source, *stored), agreement_);
    }
    return has_annotations_ ? std::optional(Labels{}) : std::nullopt;
}

std::vector<DrawnNodule> LabelBook::drawings_for(const ScanSource& source, const Grid& stored,
                                                 const Grid& aligned) const {
    const auto read = readings_.find(source.id);
    return read == readings_.end() ? std::vector<DrawnNodule>{}
                                   : lidc::drawings(read->second, geometry_of(source, stored), aligned);
}

std::string LabelBook::stamp(const std::string& series) const {
    std::string facts = std::format("{} {}", has_annotations_, agreement_);
    if (const auto listed = tables_.find(series); listed != tables_.end()) {
        facts +=
            annotation_rows("nodule", listed->second.nodules) + annotation_rows("excluded", listed->second.excluded);
    }
    if (const auto read = readings_.find(series); read != readings_.end()) {
        for (const lidc::Mark& mark : read->second.marks) {
            for (const auto& [name, rating] : mark.ratings) {
                facts += std::format(" {} {}", name, rating);
            }
            for (const lidc::Contour& contour : mark.contours) {
                facts += std::format("/{} {}", mark.reader, contour.z_mm);
                std::ranges::for_each(contour.edge,
                                      [&](const lidc::Pixel& p) { facts += std::format(" {} {}", p.column, p.row); });
            }
        }
    }
    return std::format("{:016x}", stable_hash(facts));
}

void check_labels(const Case& scan, const Labels& labels) {
    const auto unsearched = [&](const Nodule& nodule) { return !scan.in_search_region(nodule.centre); };
    const auto outside = [&](const Nodule& nodule) { return !scan.hu.grid().contains(nodule.centre); };
    if (std::ranges::none_of(labels.nodules, unsearched)) {
        return;
    }
    const std::string mistake = likely_mistake(scan, labels.nodules);
    if (const auto count = std::ranges::count_if(labels.nodules, outside); count > 0) {
        throw Error("{} of its {} lie outside the scan; {}", count, counted(labels.nodules.size(), "label"),
                    mistake.empty() ? "labels must be world millimetres in LPS, not RAS or voxels, and of this series"
                                    : mistake);
    }
    if (!mistake.empty() && std::ranges::all_of(labels.nodules, unsearched)) {
        throw Error("none of its labels lies in the lungs; {}", mistake);
    }
    for (const Nodule& nodule : labels.nodules) {
        if (unsearched(nodule)) {
            log::warning(
                "{}: the nodule at ({:.1f}, {:.1f}, {:.1f}) lies outside the search region, so no method can find it{}",
                scan.id, nodule.centre.x, nodule.centre.y, nodule.centre.z,
                mistake.empty() ? "" : "; of the scan's labels, " + mistake);
        }
    }
}

}  // namespace nodulekit
