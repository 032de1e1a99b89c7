#include "nodulekit/pipeline/crossval.h"

#include <set>

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/pipeline/train.h"
#include "pipeline/comparison.h"
#include "pipeline/models.h"
#include "pipeline/results_tables.h"
#include "pipeline/score_files.h"
#include "pipeline/training_data.h"

namespace nodulekit {
namespace {

constexpr const char* runs_folder = "runs";
constexpr std::size_t bootstrap_samples = 1000;

struct Entrant {
    std::string name;
    /// As written, for `train` to read again.
    Config config;
    /// With its defaults filled in.
    Config effective;
    TrainingPlan plan;
};

void set_folds(const std::string& folds, Config& config) {
    if (folds == "subsets") {
        config.set("data.folds=0");
    } else if (const std::optional<double> count = parse_number(folds); count && *count >= 2) {
        config.set("data.folds=" + folds);
    } else if (fs::is_directory(folds)) {
        config.set("data.fold_lists=" + to_text(folds));
    } else if (!folds.empty()) {
        throw UsageError("--folds {}: must be a number from 2 up, 'subsets', or a folder of series lists", folds);
    }
}

/// Every config is checked before the first one spends hours on training.
std::vector<Entrant> read_entrants(const CrossvalOptions& options) {
    std::vector<Entrant> entrants;
    for (const fs::path& path : options.configs) {
        const std::string name = path.stem().string();
        if (std::ranges::contains(entrants, name, &Entrant::name)) {
            throw UsageError("two configs are named '{}'; rename one", name);
        }
        Config config = Config::from_file(path);
        config.set(options.settings);
        set_folds(options.folds, config);
        Config effective = config;
        TrainingPlan plan = with_context(path.string(), [&] { return TrainingPlan(effective); });
        if (dynamic_cast<const OutliningMethod*>(plan.method.get()) != nullptr) {
            throw UsageError("{}: is an outliner, which has no FROC", path.string());
        }
        const SplitSettings& first = entrants.empty() ? plan.split : entrants.front().plan.split;
        if (plan.split.folds != first.folds || plan.split.fold_lists != first.fold_lists) {
            throw UsageError("{}: has other folds than the first config, so they cannot be compared", path.string());
        }
        entrants.push_back({name, config, effective, std::move(plan)});
    }
    return entrants;
}

/// A run's folder is named by everything that its result depends on. A change then starts a new run, and never
/// overwrites an old one.
fs::path run_folder(const Entrant& entrant, const Split& split, int fold, const CrossvalOptions& options) {
    std::string facts = std::format("{} {}", options.common.seed, to_text(config_to_json(entrant.effective)));
    for (const CaseList* part : {&split.training, &split.validation, &split.test}) {
        facts += describe(*part);
    }
    if (const fs::path donors = entrant.plan.donors.folder; !donors.empty()) {
        facts +=
            std::to_string(stable_hash(MappedFile(fs::is_directory(donors) ? donors / "index.csv" : donors).text()));
    }
    if (!entrant.plan.start_from.empty()) {
        facts += Model::open(entrant.plan.start_from).fingerprint;
    }
    return options.out / runs_folder / file_name_for(entrant.name) /
           std::format("fold{}-{:08x}", fold, stable_hash(facts) >> 32);
}

void train_and_test(const Entrant& entrant, const Split& split, int fold, const fs::path& data, const fs::path& folder,
                    const CrossvalOptions& options) {
    log::info("{}, fold {}", entrant.name, fold);
    fs::remove(folder / findings_file);
    train({entrant.config, data, folder, fold, !options.common.force, options.common});
    const std::unique_ptr<Detector> detector = ModelFolder(folder, "").load_detector({}, options.common.compute);
    std::string table = std::format("{}\n", findings_header);
    for (const Case* scan : split.test) {
        for (const Finding& finding : detector->detect(*scan)) {
            table += finding_row(scan->id, finding) + "\n";
        }
    }
    write_file(folder / findings_file, table);
}

std::string protocol_of(const SplitSettings& split, const std::vector<Case>& cases, std::size_t folds,
                        const Matching& matching) {
    const bool has_excluded =
        std::ranges::any_of(cases, [](const Case& scan) { return scan.labels && !scan.labels->excluded.empty(); });
    return std::format(
        "Pooled over {} folds ({}): {}, {} of them without nodules, and {}. LUNA16 rules, {} excluded findings. "
        "Weights were "
        "chosen without the test folds. 95% intervals from {} bootstrap samples of the scans.",
        folds, describe_folds(cases, split), counted(matching.series.size(), "scan"),
        std::ranges::count(matching.nodules_per_scan, 0), counted(matching.nodules.size(), "nodule"),
        has_excluded ? "with" : "without any", bootstrap_samples);
}

/// An entrant's run for each fold, and the scans that they were tested on.
struct Runs {
    std::string name;
    std::vector<fs::path> folders = {};
    CaseList tested = {};
};

std::string runs_table(const std::vector<Runs>& all_runs, const std::vector<int>& folds, const fs::path& out) {
    std::string table = "config,fold,folder\n";
    for (const Runs& runs : all_runs) {
        for (std::size_t i = 0; i < folds.size(); ++i) {
            table += std::format("{},{},{}\n", csv_cell(runs.name), folds[i],
                                 csv_cell(runs.folders[i].lexically_relative(out).string()));
        }
    }
    return table;
}

Score pooled_score(const Runs& runs, std::uint64_t seed) {
    BySeries<std::vector<Finding>> findings;
    std::ranges::for_each(runs.folders,
                          [&](const fs::path& run) { findings.merge(read_findings(run / findings_file)); });
    Matching matching = match_findings(findings, runs.tested);
    if (matching.nodules.empty()) {
        throw Error("the test folds hold no nodule, so there is no sensitivity to measure");
    }
    return score_of(runs.name, std::move(matching), bootstrap_samples, seed);
}

}  // namespace

std::string crossval(const CrossvalOptions& options) {
    const std::vector<Entrant> entrants = read_entrants(options);
    // In a folder with runs, the tables are ours, and are made anew from those runs.
    const bool replaceable = options.common.force || fs::exists(options.out / runs_folder);
    refuse_to_overwrite_scores(options.out, replaceable);
    refuse_to_overwrite_comparison(options.out, replaceable);
    refuse_overwrite(options.out / "runs.csv", replaceable);
    const TrainingCases data = load_training_cases(options.data, options.out, options.common);
    const std::vector<int> folds = fold_numbers(data.cases, entrants.front().plan.split);
    if (options.fold && !std::ranges::contains(folds, *options.fold)) {
        throw UsageError("--fold {}: the folds are {} to {}, and this one holds no scan", *options.fold, folds.front(),
                         folds.back());
    }

    std::vector<Runs> all_runs;
    for (const Entrant& entrant : entrants) {
        Runs& runs = all_runs.emplace_back(Runs{entrant.name});
        for (const int fold : folds) {
            const Split split = split_cases(data.cases, entrant.plan.split, fold);
            std::ranges::copy(split.test, std::back_inserter(runs.tested));
            const fs::path& run = runs.folders.emplace_back(run_folder(entrant, split, fold, options));
            if (options.fold.value_or(fold) == fold && (options.common.force || !fs::exists(run / findings_file))) {
                train_and_test(entrant, split, fold, data.folder, run, options);
            }
        }
    }
    // Only now, so that the job of an array that finishes last sees all that the others did meanwhile.
    std::size_t missing = 0;
    for (const Runs& runs : all_runs) {
        missing += static_cast<std::size_t>(
            std::ranges::count_if(runs.folders, [](const fs::path& run) { return !fs::exists(run / findings_file); }));
    }
    if (missing > 0) {
        log::info("{} still to do; the tables are written once all are done", counted(missing, "run"));
        return "";
    }
    std::vector<Score> scores;
    std::ranges::transform(all_runs, std::back_inserter(scores),
                           [&](const Runs& runs) { return pooled_score(runs, options.common.seed); });
    const FolderLock lock(options.out, FolderLock::Wait::yes);  // The last jobs of an array may get here together.
    write_score_files(scores, options.out);
    write_file(options.out / "runs.csv", runs_table(all_runs, folds, options.out));
    return write_comparison(scores,
                            protocol_of(entrants.front().plan.split, data.cases, folds.size(), scores.front().matching),
                            options.out);
}

}  // namespace nodulekit
