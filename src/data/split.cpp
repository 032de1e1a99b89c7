#include "nodulekit/data/split.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/data/tables.h"

namespace nodulekit {
namespace {

using Patients = std::set<std::uint32_t>;

/// Patients with nodules first, so that dealing them out in turn spreads the nodules evenly.
std::vector<std::uint32_t> patients_in_dealing_order(const CaseList& cases) {
    std::map<std::uint32_t, bool> has_nodules;
    for (const Case* scan : cases) {
        has_nodules[scan->patient_group] |= scan->labels && !scan->labels->nodules.empty();
    }
    std::vector<std::uint32_t> patients;
    patients.reserve(has_nodules.size());
    for (const auto& entry : has_nodules) {
        patients.push_back(entry.first);
    }
    std::ranges::stable_partition(patients, [&](std::uint32_t patient) { return has_nodules[patient]; });
    return patients;
}

CaseList take(CaseList& from, const Patients& patients) {
    const auto taken =
        std::ranges::stable_partition(from, [&](const Case* scan) { return !patients.contains(scan->patient_group); });
    CaseList result(taken.begin(), taken.end());
    from.erase(taken.begin(), taken.end());
    return result;
}

Patients patients_of_fold(const CaseList& cases, int folds, int fold) {
    Patients chosen;
    if (folds == 0) {
        for (const Case* scan : cases) {
            if (!scan->subset) {
                throw UsageError("{} came from no LUNA16 subset folder; set data.folds to make folds by patient",
                                 scan->id);
            }
            if (*scan->subset == fold) {
                chosen.insert(scan->patient_group);
            }
        }
    } else {
        int turn = 0;
        for (const std::uint32_t patient : patients_in_dealing_order(cases)) {
            if (turn++ % folds == fold) {
                chosen.insert(patient);
            }
        }
    }
    if (chosen.empty()) {
        throw UsageError("fold {} holds no scan; folds are numbered from 0", fold);
    }
    return chosen;
}

Patients listed_patients(const std::vector<Case>& cases, const fs::path& list) {
    Patients chosen;
    for (const std::string& id : read_series_list(list)) {
        const auto found = std::ranges::find(cases, id, &Case::id);
        if (found == cases.end()) {
            throw Error("{}: series {} is not among the cases", list.string(), id);
        }
        chosen.insert(found->patient_group);
    }
    return chosen;
}

Patients share_of_patients(const CaseList& cases, double share) {
    const std::vector<std::uint32_t> patients = patients_in_dealing_order(cases);
    const auto wanted = static_cast<std::size_t>(std::ceil(share * static_cast<double>(patients.size()) - 1e-9));
    const std::size_t count = patients.empty() ? 0 : std::min(wanted, patients.size() - 1);
    Patients chosen;
    for (std::size_t i = 0; i < count; ++i) {
        chosen.insert(patients[i * patients.size() / count]);
    }
    return chosen;
}

}  // namespace

SplitSettings::SplitSettings(Config& config)
    : validation_list(config.text("data.validation", "")),
      validation_share(config.number("data.validation_share", 0.15, {0, 0.9})),
      folds(config.integer("data.folds", -1, {-1, 1000})) {}

Split split_cases(const std::vector<Case>& cases, const SplitSettings& settings, std::optional<int> fold) {
    Split split;
    for (const Case& scan : cases) {
        split.training.push_back(&scan);
    }
    std::ranges::sort(split.training, {}, &Case::id);
    if (fold) {
        const bool from_luna16 = std::ranges::all_of(cases, [](const Case& scan) { return scan.subset.has_value(); });
        const int usual_folds = from_luna16 ? 0 : 5;
        const int folds = settings.folds < 0 ? usual_folds : settings.folds;
        split.test = take(split.training, patients_of_fold(split.training, folds, *fold));
    }
    split.validation = take(split.training, settings.validation_list.empty()
                                                ? share_of_patients(split.training, settings.validation_share)
                                                : listed_patients(cases, settings.validation_list));
    if (split.training.empty()) {
        throw Error("no scan is left to train on once the validation and test scans are set aside");
    }
    return split;
}

std::vector<std::string> ids_of(const CaseList& cases) {
    std::vector<std::string> ids;
    ids.reserve(cases.size());
    for (const Case* scan : cases) {
        ids.push_back(scan->id);
    }
    return ids;
}

}  // namespace nodulekit
