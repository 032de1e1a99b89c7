#include <set>

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/split.h"
#include "pipeline/classifier_run.h"
#include "pipeline/study_tables.h"

namespace nodulekit {
namespace {

constexpr const char* predictions_file = "predictions.csv";

struct Entry {
    std::string table;
    std::string name;
    ClassifierPlan plan;
};

/// Every config is checked before the first one trains.
std::vector<Entry> read_study(const StudyOptions& options) {
    std::vector<std::pair<std::string, fs::path>> rows;
    const fs::path study = find_config(options.study, {}, ".csv");
    read_table(study, {{"table"}, {"config"}}, [&](const TableRow& row) {
        rows.emplace_back(row.text(0), find_config(row.text(1), study.parent_path()));
    });
    for (const std::string& wanted : options.tables) {
        if (std::ranges::none_of(rows, [&](const auto& row) { return row.first == wanted; })) {
            throw UsageError("--table {}: {} has no such table", wanted, options.study.string());
        }
    }
    std::vector<Entry> entries;
    for (const auto& [table, path] : rows) {
        if (options.tables.empty() || std::ranges::contains(options.tables, table)) {
            Config config = Config::from_file(path);
            config.set(options.settings);
            entries.push_back(
                {table, path.stem(), with_context(path.string(), [&] { return ClassifierPlan(config); })});
        }
    }
    if (entries.empty()) {
        throw Error("{}: lists no config", options.study.string());
    }
    return entries;
}

/// The fold of each region.
std::vector<int> region_folds(const std::vector<Region>& regions, int count) {
    Positives has_malignant;
    std::ranges::for_each(regions,
                          [&](const Region& region) { has_malignant[region.patient_group] |= region.malignant; });
    const std::map<std::uint32_t, int> fold_of = deal_folds(has_malignant, count);
    std::vector<int> folds;
    std::ranges::transform(regions, std::back_inserter(folds),
                           [&](const Region& region) { return fold_of.at(region.patient_group); });
    return folds;
}

/// Calls `test(fold, training, tested)` for each fold, and gathers its answers in the regions' order.
template <class Test>
std::vector<double> cross_validate(const std::vector<Region>& regions, int count, const Test& test) {
    const std::vector<int> folds = region_folds(regions, count);
    std::vector<double> probabilities(regions.size());
    for (int fold = 0; fold < count; ++fold) {
        RegionList training;
        RegionList tested;
        for (std::size_t i = 0; i < regions.size(); ++i) {
            (folds[i] == fold ? tested : training).push_back(&regions[i]);
        }
        const std::vector<double> answers = test(fold, training, tested);
        for (std::size_t i = 0; i < tested.size(); ++i) {
            probabilities[static_cast<std::size_t>(tested[i] - regions.data())] = answers.at(i);
        }
    }
    return probabilities;
}

std::vector<double> column_of(const fs::path& table, const std::string& name) {
    std::vector<double> values;
    read_table(table, {{name}}, [&](const TableRow& row) { values.push_back(row.number(0)); });
    return values;
}

class Study {
public:
    explicit Study(StudyOptions options) : options_(std::move(options)) {}

    /// Configs differ in the size of their pictures, and one size at a time is kept.
    const std::vector<Region>& regions(const RegionShape& shape) {
        if (shape != shape_) {
            regions_ = read_regions(options_.source, shape);
            shape_ = shape;
        }
        return regions_;
    }

    StudyRow row_of(const Entry& entry) {
        StudyRow row{entry.name, {}};
        const std::vector<Region>& all = regions(entry.plan.shape);
        // As in `crossval`, a run's folder is named by everything that its result depends on.
        const std::string facts = std::format("{} {} {}", options_.common.seed,
                                              to_text(config_to_json(entry.plan.config)), describe(list_of(all)));
        row.probabilities =
            cross_validate(all, options_.folds, [&](int fold, const RegionList& training, const RegionList& tested) {
                std::string names;
                std::ranges::for_each(tested, [&](const Region* region) { names += region->name; });
                const fs::path run = options_.out / "runs" / file_name_for(entry.name) /
                                     std::format("fold{}-{:08x}", fold, stable_hash(facts + names) >> 32);
                if (done_.insert(run).second && (options_.common.force || !fs::exists(run / predictions_file))) {
                    log::info("{}, fold {}", entry.name, fold);
                    train_and_test(entry.plan, training, tested, run);
                }
                row.training_s += 60 * column_of(run / "metrics.csv", "minutes").back() / options_.folds;
                return column_of(run / predictions_file, "malignancy");
            });
        return row;
    }

private:
    void train_and_test(const ClassifierPlan& plan, const RegionList& training, const RegionList& tested,
                        const fs::path& run) const {
        fs::remove(run / predictions_file);
        train_on_regions(plan, training, run, !options_.common.force, options_.common);
        const std::vector<double> answers = LoadedClassifier(run, options_.common.compute).classify(tested);
        std::string table = "region,label,malignancy\n";
        for (std::size_t i = 0; i < tested.size(); ++i) {
            table += std::format("{},{},{}\n", csv_cell(tested[i]->name), tested[i]->malignant ? "malignant" : "benign",
                                 answers[i]);
        }
        write_file(run / predictions_file, table);
    }

    StudyOptions options_;
    std::optional<RegionShape> shape_;
    std::vector<Region> regions_;
    std::set<fs::path> done_;
};

/// What a classifier has to beat: a logistic curve on the diameter's logarithm.
std::vector<double> by_diameter(int /*fold*/, const RegionList& training, const RegionList& tested) {
    std::vector<Judgement> known;
    std::ranges::transform(training, std::back_inserter(known), [](const Region* region) {
        return Judgement{std::log(region->diameter_mm), region->malignant};
    });
    std::vector<double> answers;
    std::ranges::transform(tested, std::back_inserter(answers), [curve = Logistic::fit(known)](const Region* region) {
        return curve(std::log(region->diameter_mm));
    });
    return answers;
}

}  // namespace

std::string compare_classifiers(const StudyOptions& options) {
    const std::vector<Entry> entries = read_study(options);
    // In a folder with runs, the tables are ours, and are made anew from those runs.
    for (const char* name : {"tables.md", "tables.tex", "tables.csv"}) {
        refuse_overwrite(options.out / name, options.common.force || fs::exists(options.out / "runs"));
    }
    Study study(options);
    std::vector<StudyRow> baseline;
    if (const std::vector<Region>& regions = study.regions(entries.front().plan.shape);
        std::ranges::all_of(regions, [](const Region& region) { return region.diameter_mm > 0; })) {
        baseline.push_back({"diameter alone", cross_validate(regions, options.folds, by_diameter)});
    }
    std::vector<StudyTable> tables;
    for (const Entry& entry : entries) {
        const auto found = std::ranges::find(tables, entry.table, &StudyTable::name);
        (found == tables.end() ? tables.emplace_back(StudyTable{entry.table, baseline}) : *found)
            .rows.push_back(study.row_of(entry));
    }
    return write_study(tables, study.regions(entries.back().plan.shape), options.folds, options.common.seed,
                       options.out);
}

}  // namespace nodulekit
