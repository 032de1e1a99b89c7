#include "pipeline/training_data.h"

#include <map>

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/pipeline/preprocess.h"

namespace nodulekit {
namespace {

std::vector<Case> cases_under(const fs::path& folder, const fs::path& passed_over) {
    std::vector<Case> cases;
    std::map<std::string, fs::path> files;
    for (const fs::path& file : list_files(folder, passed_over)) {
        if (is_case_file(file)) {
            Case& scan = cases.emplace_back(load_case(file));
            if (!scan.labels) {
                throw Error("{}: has no labels; give `nodulekit preprocess` the --annotations table", file.string());
            }
            // A link to a case repeats it on purpose. It keeps its patient, and so its side of any split.
            if (const auto first = files.find(scan.id); first != files.end() && fs::equivalent(first->second, file)) {
                scan.id += " as " + file.lexically_relative(folder).string();
            }
            if (!files.emplace(scan.id, file).second) {
                throw Error("{}: is a second case with the id {}", file.string(), scan.id);
            }
        }
    }
    return cases;
}

}  // namespace

TrainingCases load_training_cases(const fs::path& data, const fs::path& out, const CommonOptions& common) {
    if (!fs::is_directory(data)) {
        throw Error("{}: is not a folder of prepared cases", data.string());
    }
    if (std::vector<Case> cases = cases_under(data, out); !cases.empty()) {
        return {data, std::move(cases)};
    }
    const PreprocessOptions preparation{.inputs = {data}, .out = out / "cases", .common = common};
    if (!none_failed(preprocess(preparation))) {
        throw Error("{}: cannot be trained on as it is", data.string());
    }
    return {preparation.out, cases_under(preparation.out, {})};
}

std::string describe(const CaseList& cases) {
    std::size_t nodules = 0;
    std::string facts;
    for (const Case* scan : cases) {
        const Labels own = scan->labels.value_or(Labels{});
        nodules += own.nodules.size();
        facts += std::format("{} {}", scan->id, scan->hu.voxels().size()) + annotation_rows("nodule", own.nodules) +
                 annotation_rows("excluded", own.excluded);
    }
    return std::format("{} with {} [{:08x}]", counted(cases.size(), "scan"), counted(nodules, "nodule"),
                       stable_hash(facts) >> 32);
}

}  // namespace nodulekit
