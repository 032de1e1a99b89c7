#include "nodulekit/data/split.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/tables.h"

namespace nodulekit {
namespace {

using Patients = std::set<std::uint32_t>;

Positives patients_of(const CaseList& cases) {
    Positives has_nodules;
    for (const Case* scan : cases) {
        has_nodules[scan->patient_group] |= scan->labels && !scan->labels->nodules.empty();
    }
    return has_nodules;
}

/// The positives first, so that dealing patients out in turn spreads those evenly.
std::vector<std::uint32_t> dealing_order(const Positives& positives) {
    std::vector<std::uint32_t> patients;
    std::ranges::transform(positives, std::back_inserter(patients), &Positives::value_type::first);
    std::ranges::stable_partition(patients, [&](std::uint32_t patient) { return positives.at(patient); });
    return patients;
}

CaseList take(CaseList& from, const Patients& patients) {
    const auto taken =
        std::ranges::stable_partition(from, [&](const Case* scan) { return !patients.contains(scan->patient_group); });
    CaseList result(taken.begin(), taken.end());
    from.erase(taken.begin(), taken.end());
    return result;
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

using Folds = std::map<int, Patients>;

Folds listed_folds(const std::vector<Case>& cases, const fs::path& folder) {
    const std::vector<fs::path> lists = list_files(folder);
    if (lists.size() < 2) {
        throw Error("{}: must hold a series list for each of at least two folds", folder.string());
    }
    Folds folds;
    std::map<std::uint32_t, fs::path> list_of;
    for (const fs::path& list : lists) {
        const Patients patients = listed_patients(cases, list);
        for (const std::uint32_t patient : patients) {
            if (const auto [other, is_new] = list_of.try_emplace(patient, list); !is_new) {
                throw Error("{}: shares a patient with {}", list.string(), other->second.string());
            }
        }
        folds.emplace(static_cast<int>(folds.size()), patients);
    }
    return folds;
}

/// A patient with scans in two subsets goes to the first, with all of them.
Folds subset_folds(const std::vector<Case>& cases) {
    std::map<std::uint32_t, int> subset_of;
    for (const Case& scan : cases) {
        if (!scan.subset) {
            throw UsageError("{} came from no LUNA16 subset folder; give a number of folds instead", scan.id);
        }
        int& subset = subset_of.try_emplace(scan.patient_group, *scan.subset).first->second;
        subset = std::min(subset, *scan.subset);
    }
    Folds folds;
    for (const auto& [patient, subset] : subset_of) {
        folds[subset].insert(patient);
    }
    return folds;
}

CaseList sorted_cases(const std::vector<Case>& cases) {
    CaseList list;
    std::ranges::transform(cases, std::back_inserter(list), [](const Case& scan) { return &scan; });
    std::ranges::sort(list, {}, &Case::id);
    return list;
}

bool by_subset(const std::vector<Case>& cases, const SplitSettings& settings) {
    return settings.folds == 0 ||
           (settings.folds < 0 && std::ranges::all_of(cases, [](const Case& scan) { return scan.subset.has_value(); }));
}

Folds folds_of(const std::vector<Case>& cases, const SplitSettings& settings) {
    if (!settings.fold_lists.empty()) {
        return listed_folds(cases, settings.fold_lists);
    }
    if (by_subset(cases, settings)) {
        return subset_folds(cases);
    }
    const int count = settings.folds < 0 ? 5 : settings.folds;
    Folds folds;
    for (const auto& [patient, fold] : deal_folds(patients_of(sorted_cases(cases)), count)) {
        folds[fold].insert(patient);
    }
    return folds;
}

Patients share_of_patients(const CaseList& cases, double share) {
    const std::vector<std::uint32_t> patients = dealing_order(patients_of(cases));
    const auto wanted = static_cast<std::size_t>(std::ceil(share * static_cast<double>(patients.size()) - 1e-9));
    const std::size_t count = patients.empty() ? 0 : std::min(wanted, patients.size() - 1);
    Patients chosen;
    for (std::size_t i = 0; i < count; ++i) {
        chosen.insert(patients[i * patients.size() / count]);
    }
    return chosen;
}

}  // namespace

std::map<std::uint32_t, int> deal_folds(const Positives& patients, int count) {
    if (std::ssize(patients) < count) {
        throw UsageError("{} cannot fill {} folds", counted(patients.size(), "patient"), count);
    }
    std::map<std::uint32_t, int> fold_of;
    for (const std::uint32_t patient : dealing_order(patients)) {
        fold_of.emplace(patient, static_cast<int>(fold_of.size()) % count);
    }
    return fold_of;
}

SplitSettings::SplitSettings(Config& config)
    : validation_list(config.text("data.validation", "")),
      validation_share(config.number("data.validation_share", 0.15, {0, 0.9})),
      folds(config.integer("data.folds", -1, {-1, 1000})),
      fold_lists(config.text("data.fold_lists", "")) {}

Split split_cases(const std::vector<Case>& cases, const SplitSettings& settings, std::optional<int> fold) {
    Split split{sorted_cases(cases), {}, {}};
    if (fold) {
        const Folds folds = folds_of(cases, settings);
        if (!folds.contains(*fold)) {
            throw UsageError("fold {} holds no scan; folds are numbered from 0", *fold);
        }
        split.test = take(split.training, folds.at(*fold));
    }
    split.validation = take(split.training, settings.validation_list.empty()
                                                ? share_of_patients(split.training, settings.validation_share)
                                                : listed_patients(cases, settings.validation_list));
    if (split.training.empty()) {
        throw Error("no scan is left to train on once the validation and test scans are set aside");
    }
    return split;
}

std::vector<int> fold_numbers(const std::vector<Case>& cases, const SplitSettings& settings) {
    std::vector<int> numbers;
    std::ranges::transform(folds_of(cases, settings), std::back_inserter(numbers), &Folds::value_type::first);
    return numbers;
}

std::string describe_folds(const std::vector<Case>& cases, const SplitSettings& settings) {
    if (!settings.fold_lists.empty()) {
        return "from lists";
    }
    return by_subset(cases, settings) ? "LUNA16 subsets" : "by patient";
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
