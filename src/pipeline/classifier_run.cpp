#include "pipeline/classifier_run.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "pipeline/run_folder.h"

namespace nodulekit {
namespace {

Config& as_classifier(Config& config) {
    if (const std::string method = config.text("method", ""); method != "classifier") {
        throw UsageError("'method' is '{}', and `classify` needs 'classifier'", method);
    }
    return config;
}

}  // namespace

ClassifierPlan::ClassifierPlan(Config given)
    : config(std::move(given)), shape(as_classifier(config)), method(make_classifier_method(config)) {
    config.reject_unread_keys();
}

void train_on_regions(const ClassifierPlan& plan, const RegionList& regions, const fs::path& out, bool resume,
                      const CommonOptions& common) {
    std::set<std::string> series;
    std::ranges::transform(regions, std::inserter(series, series.end()), &Region::series);
    series.erase("");
    ModelInfo info;
    info.config = plan.config;
    info.training_series = {series.begin(), series.end()};
    info.seed = common.seed;
    info.command = common.command;

    TrainingJob job;
    job.folder = out;
    job.compute = common.compute;
    job.seed = info.seed;
    job.resume = resume;
    job.identity = identity_of(plan.config, job.seed);
    log::info("training: {}", job.identity["the training set"] = describe(regions));
    job.publish = [&](const TrainedWeights& weights) {
        info.step = weights.step;
        Model{info, weights.tensors}.save(out);
    };
    const FolderLock lock = claim_run_folder(out, resume);
    plan.method.train(regions, std::move(job));
}

void train_classifier(const ClassifierTraining& options) {
    const ClassifierPlan plan(options.config);
    refuse_to_overwrite_run(options.out, options.resume, options.common.force);
    const std::vector<Region> regions = read_regions(options.source, plan.shape);
    if (plan.shape.with_diameter && regions.front().series.empty()) {
        throw UsageError(
            "input.diameter: `predict` knows no diameter of a picture, so this model could not be used; `classify "
            "compare` can score it");
    }
    train_on_regions(plan, list_of(regions), options.out, options.resume, options.common);
    log::info("the model is in {}", options.out.string());
}

LoadedClassifier::LoadedClassifier(const fs::path& folder, const Compute& compute)
    : model(Model::open(folder)), shape(model.info.config), classify(with_context(folder.string(), [&] {
          return make_classifier_method(as_classifier(model.info.config)).load(model.weights, compute);
      })) {}

}  // namespace nodulekit
