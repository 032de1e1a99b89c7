#include "pipeline/results_folder.h"

#include <set>

#include "data/json_types.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "pipeline/results_tables.h"

namespace nodulekit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, long_axis_mm, short_axis_mm, volume_mm3, mean_hu, texture)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReportedFinding, centre, probability, diameter_mm, in_left_lung, slice, measurement)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanResult, id, findings, threshold, cautions, model_role)

namespace {

constexpr const char* records_folder = ".records";
constexpr const char* index_file = "index.html";

}  // namespace

ResultsFolder::ResultsFolder(fs::path folder, std::string run, Exports exports, bool force)
    : folder_(std::move(folder)), run_(std::move(run)), exports_(std::move(exports)), force_(force) {
    if (!fs::exists(folder_)) {
        return;
    }
    lock_.emplace(folder_);
    if (force_) {
        return;
    }
    read_records();
    refuse_overwrite(folder_ / scans_file, !records_.empty());
    refuse_overwrite(folder_ / index_file, !records_.empty());
    if (fs::exists(folder_ / findings_file)) {
        // Rewriting the table must lose nothing, so each of its lines has to be one that the records give again.
        const std::string ours = findings_table(index_entries({}));
        const std::string theirs = read_text(folder_ / findings_file, max_table_bytes);
        const std::vector<std::string_view> lines = split(ours, '\n');
        const std::set<std::string_view> known(lines.begin(), lines.end());
        refuse_overwrite(folder_ / findings_file, std::ranges::all_of(split(theirs, '\n'), [&](std::string_view line) {
                             return known.contains(line);
                         }));
    }
}

void ResultsFolder::read_records() {
    if (!fs::exists(folder_ / records_folder)) {
        return;
    }
    for (const fs::path& path : list_files(folder_ / records_folder)) {
        const Json json = read_json(path);
        if (json.value("run", "") != run_) {
            throw Error("{}: holds the results of another model or other settings; pass --force to replace them",
                        folder_.string());
        }
        Record record = with_context(path.string(),
                                     [&] { return Record{json.at("source"), json.at("result"), json.at("suffixes")}; });
        records_[record.result.id] = record;
    }
}

fs::path ResultsFolder::file_of(const std::string& id, std::string_view suffix) const {
    return (folder_ / file_name_for(id)) += suffix;
}

std::optional<ScanResult> ResultsFolder::earlier_result(const ScanSource& source) const {
    const std::set<std::string> wanted = exports_.suffixes_for(source);
    const auto found = records_.find(source.id);
    if (found == records_.end()) {
        // In a folder that is already ours, such a file is what a killed run left.
        for (const std::string& suffix : wanted) {
            refuse_overwrite(file_of(source.id, suffix), force_ || fs::exists(folder_ / records_folder));
        }
        return std::nullopt;
    }
    if (found->second.source != source.stamp()) {
        throw Error("{}: differs from the scan with its id in {}; pass --force to replace the results",
                    source.path.string(), folder_.string());
    }
    return std::ranges::includes(found->second.suffixes, wanted) ? std::optional(found->second.result) : std::nullopt;
}

void ResultsFolder::claim() {
    if (std::exchange(claimed_, true)) {
        return;
    }
    if (!lock_) {
        lock_.emplace(folder_);
    }
    if (force_) {
        fs::remove(folder_ / findings_file);
        fs::remove(folder_ / scans_file);
        if (fs::exists(folder_ / records_folder)) {
            fs::remove(folder_ / index_file);
            for (const fs::path& record : list_files(folder_ / records_folder)) {
                for (const std::string& suffix : Exports::all_suffixes()) {
                    fs::remove((folder_ / record.stem()) += suffix);
                }
                fs::remove(record);
            }
        }
    }
    fs::create_directories(folder_ / records_folder);
}

void ResultsFolder::add(const ScanSource& source, const MeasuredScan& measured) {
    const Stopwatch clock;
    const std::string& id = measured.result.id;
    claim();
    // Earlier exports are written again with the new ones, so that an SR never outlives the SEG that it refers to.
    Record record{source.stamp(), measured.result, exports_.suffixes_for(source)};
    if (const auto earlier = records_.find(id); earlier != records_.end()) {
        record.suffixes.merge(earlier->second.suffixes);
    }
    exports_.write(source, measured, record.suffixes, file_of(id, ""));
    write_file(
        folder_ / records_folder / (file_name_for(id) + ".json"),
        to_text({{"run", run_}, {"source", record.source}, {"result", record.result}, {"suffixes", record.suffixes}}));
    records_[id] = std::move(record);
    log::debug("{}: writing {:.3f} s", id, clock.seconds());
}

std::vector<report::IndexEntry> ResultsFolder::index_entries(const std::vector<Outcome>& outcomes) const {
    std::vector<report::IndexEntry> entries;
    for (const auto& [id, record] : records_) {
        const bool has_page = record.suffixes.contains(std::string(page_suffix));
        entries.push_back({id, &record.result, has_page ? file_of(id, page_suffix).filename().string() : ""});
    }
    for (const Outcome& outcome : outcomes) {
        if (outcome.status != Status::done && !records_.contains(outcome.id)) {
            entries.push_back({outcome.id, nullptr, "", outcome.reason, outcome.status == Status::failed});
        }
    }
    return entries;
}

void ResultsFolder::write_tables(const std::vector<Outcome>& outcomes) {
    if (!records_.empty()) {
        const std::vector<report::IndexEntry> entries = index_entries(outcomes);
        write_file(folder_ / findings_file, findings_table(entries));
        write_file(folder_ / scans_file, scans_table(entries));
        if (!std::ranges::all_of(entries, &std::string::empty, &report::IndexEntry::page)) {
            write_file(folder_ / index_file, report::index_page(entries));
        }
    }
}

}  // namespace nodulekit
