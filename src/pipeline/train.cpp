#include "nodulekit/pipeline/train.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/team.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/detect/model.h"
#include "pipeline/page_release.h"
#include "pipeline/run_folder.h"
#include "pipeline/training_data.h"

namespace nodulekit {
namespace {

std::map<std::string, std::string> identity_of(const Config& config, const TrainingJob& job) {
    std::map<std::string, std::string> identity = nodulekit::identity_of(config, job.seed);
    identity.insert({{"the training set", describe(job.training)},
                     {"the validation set", describe(job.validation)},
                     {"the number of processes", std::to_string(team().size)},
                     {"the number of donors", std::to_string(job.donors.size())}});
    // What these paths lead to is compared above, so the data may move between machines.
    identity.erase("data.validation");
    identity.erase("data.fold_lists");
    identity.erase("transplant.donors");
    identity.erase("train.start_from");
    return identity;
}

std::vector<std::string> series_of(const std::vector<Donor>& donors) {
    std::set<std::string> series;
    std::ranges::transform(donors, std::inserter(series, series.end()), &Donor::series);
    return {series.begin(), series.end()};
}

/// A fine-tuned model has also met whatever its parent met.
void inherit(const fs::path& folder, const Split& split, ModelInfo& info, TrainingJob& job) {
    if (std::error_code absent; fs::equivalent(folder, job.folder, absent)) {
        throw UsageError("train.start_from is the output folder, whose model would be lost; choose another --out");
    }
    const Model parent = Model::open(folder);
    for (const Case* scan : split.test) {
        if (!parent.info.role_of(scan->id).empty()) {
            throw Error("{}: has already met {}, so that cannot be a test scan", folder.string(), scan->id);
        }
    }
    for (const auto list : {&ModelInfo::training_series, &ModelInfo::validation_series, &ModelInfo::donor_series}) {
        std::set<std::string> series((info.*list).begin(), (info.*list).end());
        series.insert((parent.info.*list).begin(), (parent.info.*list).end());
        (info.*list).assign(series.begin(), series.end());
    }
    info.command = parent.info.command + "\n" + info.command;
    job.identity["the model that it starts from"] = parent.fingerprint;
    job.initial_weights = parent.weights;
}

/// The leader goes first, since it may have to prepare the cases.
std::vector<Case> load_cases(const TrainOptions& options) {
    TrainingCases own;
    if (team().leads()) {
        refuse_to_overwrite_run(options.out, options.resume, options.common.force);
        own = load_training_cases(options.data, options.out, options.common);
    }
    const bool prepared = team().leaders(own.folder != options.data);
    return team().leads()
               ? std::move(own.cases)
               : load_training_cases(prepared ? options.out / "cases" : options.data, options.out, options.common)
                     .cases;
}

FolderLock claim_output(const TrainOptions& options, const Split& split) {
    FolderLock lock = claim_run_folder(options.out, options.resume);
    if (!split.test.empty() && !fs::exists(options.out / "test_series.csv")) {
        write_file(options.out / "test_series.csv", series_list_text(ids_of(split.test)));
    }
    return lock;
}

}  // namespace

void train(TrainOptions options) {
    const auto [method, split_settings, donor_settings, start_from] = TrainingPlan(options.config);
    const std::vector<Case> cases = load_cases(options);
    const std::jthread releasing = keep_releasing_pages(cases);
    const Split split = split_cases(cases, split_settings, options.fold);
    TrainingJob job{split.training,
                    split.validation,
                    method->transplants() ? gather_donors(donor_settings, split) : std::vector<Donor>{},
                    options.out,
                    options.common.compute,
                    options.common.seed,
                    options.resume,
                    {},
                    {}};
    job.identity = identity_of(options.config, job);
    log::info("training: {}; validation: {}; {} to transplant", describe(job.training), describe(job.validation),
              counted(job.donors.size(), "donor"));

    ModelInfo info{options.config, 0.5, ids_of(split.training), ids_of(split.validation), series_of(job.donors),
                   job.seed,       0,   std::nullopt,           options.common.command};
    if (!start_from.empty()) {
        inherit(start_from, split, info, job);
    }
    job.publish = [&](const TrainedWeights& weights) {
        info.threshold = weights.threshold.value_or(0.5);
        info.step = weights.step;
        info.validation_cpm = weights.validation_cpm;
        Model{info, weights.tensors}.save(options.out);
    };

    const std::optional<FolderLock> lock = team().leads() ? std::optional(claim_output(options, split)) : std::nullopt;
    method->train(std::move(job));
    log::info("the model is in {}", options.out.string());
}

}  // namespace nodulekit
