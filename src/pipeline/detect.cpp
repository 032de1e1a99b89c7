#include "nodulekit/pipeline/detect.h"

#include <future>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"
#include "nodulekit/detect/model.h"
#include "pipeline/results_folder.h"

namespace nodulekit {
namespace {

std::unique_ptr<Detector> load_detector(const Model& model, const fs::path& folder, const DetectOptions& options) {
    const Stopwatch clock;
    Config config = model.info.config;
    config.trust_present_keys();
    std::ranges::for_each(options.settings, [&](const std::string& setting) { config.set(setting); });
    const std::unique_ptr<Method> method = make_method(config);
    config.reject_unread_keys();
    std::unique_ptr<Detector> detector =
        with_context(folder.string(), [&] { return method->load(model.weights, options.common.compute); });
    log::debug("loaded the model in {:.3f} s", clock.seconds());
    return detector;
}

ScanResult search(const Detector& detector, const Case& scan, const ModelInfo& model, double threshold) {
    ScanResult result{scan.id, detector.detect(scan), {}, threshold, scan.cautions, model.role_of(scan.id)};
    for (const Finding& finding : result.findings) {
        result.sides.emplace_back(is_left(scan.lungs.at(finding.centre, outside_lungs)) ? "left" : "right");
    }
    return result;
}

/// Reads the scans in order, each while the one before it is searched.
class ReadAhead {
public:
    explicit ReadAhead(std::vector<const ScanSource*> sources) : sources_(std::move(sources)) {}

    Case next() {
        std::future<Case> current = std::move(coming_);
        const ScanSource& source = *sources_[taken_++];
        if (!current.valid()) {
            current = std::async(std::launch::deferred, [&] { return load_source(source); });
        }
        current.wait();
        if (taken_ < sources_.size()) {
            coming_ = std::async(std::launch::async, [following = sources_[taken_]] {
                work_alone();
                return load_source(*following);
            });
        }
        return current.get();
    }

private:
    std::vector<const ScanSource*> sources_;
    std::size_t taken_ = 0;
    std::future<Case> coming_;
};

}  // namespace

std::span<const Finding> ScanResult::over_threshold() const {
    return {findings.begin(),
            std::ranges::find_if(findings, [&](const Finding& f) { return f.probability < threshold; })};
}

std::vector<Outcome> detect(const DetectOptions& options, const std::function<void(const ScanResult&)>& report) {
    const fs::path model_folder = options.model.empty() ? bundled_model() : options.model;
    const Model model = Model::open(model_folder);
    const double threshold = options.threshold.value_or(model.info.threshold);
    ResultsFolder results(options.out,
                          std::format("{} {} {} {}", model.fingerprint, threshold, options.common.compute.precision,
                                      join(options.settings, " ")),
                          options.common.force);
    // Loading LibTorch takes one thread about as long as reading a scan takes the others.
    const std::shared_future<std::unique_ptr<Detector>> detector =
        std::async(std::launch::async, load_detector, std::cref(model), model_folder, std::cref(options));

    const Sources sources = find_sources(options.inputs, options.out, Xml::ignored);
    std::vector<Outcome> outcomes(sources.scans.size());
    std::vector<const ScanSource*> missing;
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
        outcomes[i] = attempt(sources.scans[i], [&] {
            const std::optional<ScanResult> earlier = results.earlier_result(sources.scans[i]);
            if (!earlier) {
                missing.push_back(&sources.scans[i]);
            } else if (report) {
                report(*earlier);
            }
        });
    }
    if (const auto kept =
            static_cast<std::size_t>(std::ranges::count(outcomes, Status::done, &Outcome::status)) - missing.size();
        kept > 0) {
        log::info("{} already in {}; pass --force to search again", counted(kept, "scan"), options.out.string());
    }

    {
        ProgressBar bar("detecting");
        ReadAhead reader(missing);
        double finished = 0;
        for (const ScanSource* source : missing) {
            Outcome& outcome = outcomes[static_cast<std::size_t>(source - sources.scans.data())];
            Case scan;
            ScanResult result;
            if (outcome = attempt(*source, [&] { scan = reader.next(); }); outcome.status == Status::done) {
                const Detector& loaded = *detector.get();  // A bad model ends the run; a bad scan does not.
                outcome = attempt(*source, [&] {
                    result = with_context(source->path.string(),
                                          [&] { return search(loaded, scan, model.info, threshold); });
                });
            }
            if (outcome.status == Status::done) {
                results.add(*source, scan, result);
                bar.clear();
                if (report) {
                    report(result);
                }
            }
            bar.update(++finished / static_cast<double>(missing.size()));
        }
    }
    settle(sources, outcomes);
    results.write_tables(outcomes);
    return outcomes;
}

}  // namespace nodulekit
