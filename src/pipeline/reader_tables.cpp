#include "pipeline/reader_tables.h"

#include <format>

#include "nodulekit/data/case_file.h"
#include "pipeline/label_tables.h"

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
    LabelTables labels;
    std::string ratings(annotations_header);
    std::ranges::for_each(rating_names, [&](const char* name) { ratings += std::format(",{}", name); });
    ratings += "\n";

    for (const fs::path& file : list_files(folder)) {
        if (!is_case_file(file)) {
            continue;
        }
        if (const Case scan = load_case(file); scan.labels) {
            labels.add(scan.id, *scan.labels);
            ratings += rating_rows(scan, scan.labels->nodules);
        }
    }
    const fs::path tables = folder / "labels";
    // The ratings are written first, and mark the folder as ours.
    LabelTables::refuse_to_overwrite(tables, force || fs::exists(tables / "ratings.csv"));
    write_file(tables / "ratings.csv", ratings);
    labels.write(tables);
}

}  // namespace nodulekit
