#include "pipeline/results_folder.h"

#include <set>

#include "data/json_types.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/imaging/picture.h"

namespace nodulekit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScanResult, id, findings, sides, threshold, cautions, model_role)

namespace {

constexpr const char* records_folder = ".records";
constexpr const char* findings_file = "findings.csv";
constexpr const char* scans_file = "scans.csv";
constexpr std::string_view scans_header = "seriesuid,status,findings_over_threshold,seen_by_model,notes";

fs::path picture_path(const fs::path& folder, const std::string& id) { return folder / (file_name_for(id) + ".png"); }

void visit_scans_table(const fs::path& findings, const std::function<void(const TableRow&)>& visit) {
    const fs::path path = findings.parent_path() / scans_file;
    if (fs::exists(path) && read_text(path, max_table_bytes).starts_with(scans_header)) {
        read_table(path, {{"seriesuid"}, {"status"}, {"seen_by_model"}}, visit);
    }
}

}  // namespace

ResultsFolder::ResultsFolder(fs::path folder, std::string run, bool force)
    : folder_(std::move(folder)), run_(std::move(run)), force_(force) {
    if (!fs::exists(folder_)) {
        return;
    }
    lock_.emplace(folder_);
    if (force_) {
        return;
    }
    read_records();
    refuse_overwrite(folder_ / scans_file, !records_.empty());
    if (fs::exists(folder_ / findings_file)) {
        // Rewriting the table must lose nothing, so each of its lines has to be one that the records give again.
        const std::string ours = findings_table();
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
        Record record = with_context(path.string(), [&] { return Record{json.at("source"), json.at("result")}; });
        records_[record.result.id] = record;
    }
}

std::optional<ScanResult> ResultsFolder::earlier_result(const ScanSource& source) const {
    const auto found = records_.find(source.id);
    if (found == records_.end()) {
        refuse_overwrite(picture_path(folder_, source.id), force_ || fs::exists(folder_ / records_folder));
        return std::nullopt;
    }
    if (found->second.source != source.stamp()) {
        throw Error("{}: differs from the scan with its id in {}; pass --force to replace the results",
                    source.path.string(), folder_.string());
    }
    return found->second.result;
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
            for (const fs::path& record : list_files(folder_ / records_folder)) {
                fs::remove(folder_ / record.filename().replace_extension(".png"));
                fs::remove(record);
            }
        }
    }
    fs::create_directories(folder_ / records_folder);
}

void ResultsFolder::add(const ScanSource& source, const Case& scan, const ScanResult& result) {
    claim();
    draw_findings(scan, result.over_threshold(), picture_path(folder_, result.id));
    const Record record{source.stamp(), result};
    write_file(folder_ / records_folder / (file_name_for(result.id) + ".json"),
               to_text({{"run", run_}, {"source", record.source}, {"result", result}}));
    records_[result.id] = record;
}

std::string ResultsFolder::findings_table() const {
    std::string text = std::format("{},lung\n", findings_header);
    for (const auto& [id, record] : records_) {
        for (std::size_t i = 0; i < record.result.findings.size(); ++i) {
            text += std::format("{},{}\n", finding_row(id, record.result.findings[i]), record.result.sides.at(i));
        }
    }
    return text;
}

std::string ResultsFolder::scans_table(const std::vector<Outcome>& outcomes) const {
    std::string text = std::format("{}\n", scans_header);
    for (const auto& [id, record] : records_) {
        const ScanResult& result = record.result;
        text += std::format("{},done,{},{},{}\n", csv_cell(id), result.over_threshold().size(), result.model_role,
                            csv_cell(join(result.cautions, "; ")));
    }
    for (const Outcome& outcome : outcomes) {
        if (outcome.status != Status::done && !records_.contains(outcome.id)) {
            text += std::format("{},{},,,{}\n", csv_cell(outcome.id),
                                outcome.status == Status::failed ? "failed" : "skipped", csv_cell(outcome.reason));
        }
    }
    return text;
}

void ResultsFolder::write_tables(const std::vector<Outcome>& outcomes) {
    if (!records_.empty()) {
        write_file(folder_ / findings_file, findings_table());
        write_file(folder_ / scans_file, scans_table(outcomes));
    }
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
