#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nodulekit/base/config.h"
#include "nodulekit/data/case.h"

namespace nodulekit {

struct SplitSettings {
    explicit SplitSettings(Config& config);

    /// A series list; empty to draw `validation_share` of the patients instead.
    std::string validation_list;
    double validation_share;
    /// 0 takes the LUNA16 subsets as the folds; -1 does so where every case has one, and otherwise makes five.
    int folds;
    /// A folder with a series list for each fold, which replaces `folds`.
    std::string fold_lists;
};

/// Whether each patient has a nodule, or whatever else the folds should share evenly.
using Positives = std::map<std::uint32_t, bool>;

/// Each patient's fold.
std::map<std::uint32_t, int> deal_folds(const Positives& patients, int count);

using CaseList = std::vector<const Case*>;

struct Split {
    CaseList training;
    CaseList validation;
    /// The held-out fold, which training never looks at.
    CaseList test;
};

/// No patient is in two parts. The result depends on the cases alone, not on their order or on a seed.
Split split_cases(const std::vector<Case>& cases, const SplitSettings& settings, std::optional<int> fold);

/// Ascending. LUNA16 subsets that no case came from are left out.
std::vector<int> fold_numbers(const std::vector<Case>& cases, const SplitSettings& settings);
/// How the folds are made, in a few words.
std::string describe_folds(const std::vector<Case>& cases, const SplitSettings& settings);

std::vector<std::string> ids_of(const CaseList& cases);

}  // namespace nodulekit
