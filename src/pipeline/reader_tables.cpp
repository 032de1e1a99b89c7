#include "pipeline/reader_tables.h"

#include <format>

#include "nodulekit/data/case_file.h"
#include "nodulekit/data/tables.h"

namespace nodulekit {
namespace {

std::string rating_rows(const Case& scan, const std::vector<Nodule>& nodules) {
    std::string rows;
    for (const Nodule& nodule : nodules) {
        const DrawnNodule* drawn = drawing_of(nodule, scan.drawings);
        if (drawn == nullptr) {
            continue;
        }
        for (const Ratings& ratings : drawn->ratings) {
            rows += annotation_row(scan.id, nodule);
            for (const char* name : rating_names) {
                const auto given = ratings.find(name);
                rows += given == ratings.end() ? "," : std::format(",{}", given->second);
            }
            rows += "\n";
        }
    }
    return rows;
}

}  // namespace

void write_reader_tables(const fs::path& folder, bool force) {
    std::string nodules = std::format("{}\n", annotations_header);
    std::string excluded = nodules;
    std::string ratings(annotations_header);
    std::ranges::for_each(rating_names, [&](const char* name) { ratings += std::format(",{}", name); });
    ratings += "\n";
    std::vector<std::string> series;
    for (const fs::path& file : list_files(folder)) {
        if (!is_case_file(file)) {
            continue;
        }
        if (const Case scan = load_case(file); scan.labels) {
            series.push_back(scan.id);
            nodules += annotation_rows(scan.id, scan.labels->nodules);
            excluded += annotation_rows(scan.id, scan.labels->excluded);
            ratings += rating_rows(scan, scan.labels->nodules);
        }
    }
    const fs::path tables = folder / "labels";
    // The ratings are written first, and mark the folder as ours.
    const bool replaceable = force || fs::exists(tables / "ratings.csv");
    const std::array<std::pair<const char*, std::string>, 4> files{{{"ratings.csv", ratings},
                                                                    {"annotations.csv", nodules},
                                                                    {"annotations_excluded.csv", excluded},
                                                                    {"seriesuids.csv", series_list_text(series)}}};
    std::ranges::for_each(files, [&](const auto& file) { refuse_overwrite(tables / file.first, replaceable); });
    fs::create_directories(tables);
    std::ranges::for_each(files, [&](const auto& file) { write_file(tables / file.first, file.second); });
}

}  // namespace nodulekit
