#pragma once

#include <vector>

#include "nodulekit/base/config.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

struct RegionSource {
    /// Pictures, nodule crops with ratings, or prepared cases with LIDC's.
    fs::path data;
    /// Tables that label pictures. Empty takes `data/labels.csv`, if there is one.
    std::vector<fs::path> labels = {};
};

struct ClassifierTraining {
    Config config;
    RegionSource source;
    fs::path out;
    bool resume = false;
    CommonOptions common = {};
};

void train_classifier(const ClassifierTraining& options);

struct PredictOptions {
    /// Pictures and folders of them or, with `findings`, scans.
    std::vector<fs::path> inputs;
    fs::path model;
    fs::path findings = {};
    /// Empty writes no file.
    fs::path out = {};
    CommonOptions common = {};
};

struct Predictions {
    /// CSV, with the probability in its last column, `malignancy`.
    std::string table;
    /// Pictures or findings that it lacks. They have been logged.
    std::size_t failures = 0;
};

Predictions predict(const PredictOptions& options);

struct StudyOptions {
    /// A table with the columns `table` and `config`; the configs lie beside it.
    fs::path study;
    RegionSource source;
    fs::path out;
    /// Empty for all.
    std::vector<std::string> tables = {};
    int folds = 5;
    /// "key=value" changes to every config.
    std::vector<std::string> settings = {};
    CommonOptions common = {};
};

/// Cross-validates each config by patient, and writes the tables and their ROC plots. Runs that `out` already holds are
/// not repeated. Returns the tables as Markdown.
std::string compare_classifiers(const StudyOptions& options);

}  // namespace nodulekit
