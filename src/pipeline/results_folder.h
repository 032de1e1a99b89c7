#pragma once

#include <optional>

#include "nodulekit/data/tables.h"
#include "nodulekit/pipeline/detect.h"
#include "nodulekit/report/pages.h"
#include "pipeline/exports.h"

namespace nodulekit {

/// `detect`'s output. Each finished scan gets a record of its own and the tables are made from the records, so a run
/// that is killed loses only the scan in hand. Nothing is created until there is a result to keep.
class ResultsFolder {
public:
    /// `run` identifies the model and its settings. Without `force`, refuses a folder with results of another run.
    ResultsFolder(fs::path folder, std::string run, Exports exports, bool force);

    /// What an earlier run found in this scan, if it also wrote the exports. Throws if the scan's files have changed
    /// since.
    [[nodiscard]] std::optional<ScanResult> earlier_result(const ScanSource& source) const;
    void add(const ScanSource& source, const MeasuredScan& measured);
    /// `findings.csv`, `scans.csv` and, where scans have pages, `index.html`.
    void write_tables(const std::vector<Outcome>& outcomes);

private:
    struct Record {
        std::string source;
        ScanResult result;
        /// Of the files that were exported.
        std::set<std::string> suffixes;
    };

    [[nodiscard]] fs::path file_of(const std::string& id, std::string_view suffix) const;
    [[nodiscard]] std::vector<report::IndexEntry> index_entries(const std::vector<Outcome>& outcomes) const;

    void read_records();
    void claim();

    fs::path folder_;
    std::string run_;
    Exports exports_;
    bool force_;
    BySeries<Record> records_;
    std::optional<FolderLock> lock_;
    bool claimed_ = false;
};

}  // namespace nodulekit
