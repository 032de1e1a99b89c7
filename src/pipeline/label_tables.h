#pragma once

#include "nodulekit/data/tables.h"

namespace nodulekit {

/// The three tables that `evaluate` needs, as LUNA16 names them.
class LabelTables {
public:
    static void refuse_to_overwrite(const fs::path& folder, bool force) {
        for (const char* name : {annotations_file, excluded_file, series_file}) {
            refuse_overwrite(folder / name, force);
        }
    }

    void add(const std::string& series, const Labels& labels) {
        series_.push_back(series);
        nodules_ += annotation_rows(series, labels.nodules);
        excluded_ += annotation_rows(series, labels.excluded);
    }

    void write(const fs::path& folder) const {
        write_file(folder / annotations_file, nodules_);
        write_file(folder / excluded_file, excluded_);
        write_file(folder / series_file, series_list_text(series_));
    }

    static constexpr const char* annotations_file = "annotations.csv";
    static constexpr const char* excluded_file = "annotations_excluded.csv";
    static constexpr const char* series_file = "seriesuids.csv";

private:
    std::vector<std::string> series_;
    std::string nodules_ = std::string(annotations_header) + "\n";
    std::string excluded_ = nodules_;
};

}  // namespace nodulekit
