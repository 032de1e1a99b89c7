#include "nodulekit/pipeline/detect.h"

#include <future>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"
#include "pipeline/models.h"
#include "pipeline/results_folder.h"

namespace nodulekit {
namespace {

struct Networks {
    std::unique_ptr<Detector> detector;
    std::unique_ptr<Outliner> outliner;
};

struct Search {
    ScanResult result;
    std::vector<Outline> outlines;
    std::optional<std::vector<Mask>> masks;
};

Search search(const Networks& networks, const Case& scan, const ModelInfo& model, double threshold) {
    const Stopwatch searching;
    const std::vector<Finding> findings = networks.detector->detect(scan);
    log::debug("{}: searching {:.3f} s", scan.id, searching.seconds());
    const Stopwatch clock;
    ScanResult result{scan.id, {}, threshold, scan.cautions, model.role_of(scan.id)};
    for (const Finding& finding : findings) {
        result.findings.push_back(
            {finding, is_left(scan.lungs.at(finding.centre, outside_lungs)), scan.slice_number_at(finding.centre)});
    }
    const std::span shown = std::span(findings).first(result.over_threshold().size());
    std::vector<Outline> outlines = networks.outliner->outline(scan.hu, shown);
    for (std::size_t i = 0; i < outlines.size(); ++i) {
        ReportedFinding& finding = result.findings[i];
        finding.measurement = measure(scan.hu, outlines[i]);
        finding.diameter_mm = diameter_of_volume(finding.measurement.volume_mm3);
    }
    log::debug("{}: measuring {:.3f} s", scan.id, clock.seconds());
    return {std::move(result), std::move(outlines), networks.detector->segment(scan, shown)};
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

using Report = std::function<void(const ScanResult&)>;

/// The scans that `results` does not hold yet. The others are reported, or get the outcome of a failure.
std::vector<const ScanSource*> missing_scans(const Sources& sources, const ResultsFolder& results, const Report& report,
                                             std::vector<Outcome>& outcomes) {
    std::vector<const ScanSource*> missing;
    std::size_t kept = 0;
    for (const ScanSource& source : sources.scans) {
        outcomes.push_back(attempt(source, [&] {
            if (const std::optional<ScanResult> earlier = results.earlier_result(source)) {
                ++kept;
                report(*earlier);
            } else {
                missing.push_back(&source);
            }
        }));
    }
    if (kept > 0) {
        log::info("{} already done; pass --force to search again", counted(kept, "scan"));
    }
    return missing;
}

}  // namespace

std::vector<Outcome> detect(const DetectOptions& options, const Report& report) {
    const ModelFolder finder(options.model, "scout");
    const ModelFolder outliner(options.outliner, "outliner");
    const Compute& compute = options.common.compute;
    const double threshold = options.threshold.value_or(finder.model.info.threshold);
    const std::string run = std::format("{} {} {} {} {}", finder.model.fingerprint, outliner.model.fingerprint,
                                        threshold, compute.precision, join(options.settings, " "));
    ResultsFolder results(options.out, run, Exports(options.exports), options.common.force);
    // Loading LibTorch takes one thread about as long as reading a scan takes the others.
    const std::shared_future<Networks> networks = std::async(std::launch::async, [&] {
        const Stopwatch clock;
        Networks loaded{finder.load_detector(options.settings, compute), outliner.load_outliner(compute)};
        log::debug("loaded the models in {:.3f} s", clock.seconds());
        return loaded;
    });

    const Sources sources = find_sources(options.inputs, options.out, Xml::ignored);
    std::vector<Outcome> outcomes;
    const std::vector<const ScanSource*> missing = missing_scans(sources, results, report, outcomes);
    {
        ProgressBar bar("detecting");
        ReadAhead reader(missing);
        double finished = 0;
        for (const ScanSource* source : missing) {
            Outcome& outcome = outcomes[static_cast<std::size_t>(source - sources.scans.data())];
            Case scan;
            if (outcome = attempt(*source, [&] { scan = reader.next(); }); outcome.status == Status::done) {
                const Networks& loaded = networks.get();  // A bad model ends the run; a bad scan does not.
                outcome = attempt(*source, [&] {
                    const Search found = with_context(
                        source->path.string(), [&] { return search(loaded, scan, finder.model.info, threshold); });
                    results.add(*source, {scan, found.result, found.outlines, found.masks ? &*found.masks : nullptr});
                    bar.clear();
                    report(found.result);
                });
            }
            bar.update(++finished / static_cast<double>(missing.size()));
        }
    }
    settle(sources, outcomes);
    results.write_tables(outcomes);
    return outcomes;
}

}  // namespace nodulekit
