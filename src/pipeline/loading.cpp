#include <algorithm>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/lungs/prepare.h"
#include "nodulekit/pipeline/sources.h"

namespace nodulekit {
namespace {

bool are_siblings(const ScanSource& a, const ScanSource& b) {
    return a.dicom && b.dicom && (a.path == b.path || (!a.dicom->study.empty() && a.dicom->study == b.dicom->study));
}

}  // namespace

Case load_source(const ScanSource& source, const std::function<void(const Scan&)>& inspect) {
    if (source.is_prepared()) {
        return load_case(source.path);
    }
    const Stopwatch clock;
    Scan scan = source.dicom ? read_dicom(*source.dicom)
                             : Scan{source.id, read_image_file(source.path), patient_group_of(source.id)};
    const double reading_s = clock.seconds();
    if (inspect) {
        inspect(scan);
    }
    Case prepared = with_context(source.path.string(), [&] { return prepare_case(std::move(scan)); });
    log::debug("{}: reading {:.3f} s, lungs {:.3f} s", source.id, reading_s, clock.seconds() - reading_s);
    return prepared;
}

void visit_scans(std::span<const fs::path> inputs, const std::function<bool(const std::string&)>& wanted,
                 const std::function<void(const Case&)>& visit) {
    const Sources sources = find_sources(inputs, {}, Xml::ignored);
    if (sources.scans.empty()) {
        throw Error("{}", sources.failures.front().reason);
    }
    std::ranges::for_each(sources.failures, [](const Outcome& failure) { log::warning("{}", failure.reason); });
    for (const ScanSource& source : sources.scans) {
        if (wanted(source.id)) {
            Case scan;
            if (const Outcome read = attempt(source, [&] { scan = load_source(source); });
                read.status == Status::done) {
                visit(scan);
            } else {
                log::warning("{}", read.reason);
            }
        }
    }
}

Outcome attempt(const ScanSource& source, const std::function<void()>& work) {
    try {
        work();
        return {source.id};
    } catch (const UnsuitableScan& error) {
        return {source.id, Status::skipped, error.what()};
    } catch (const std::exception& error) {
        return {source.id, Status::failed, error.what()};
    }
}

void settle(const Sources& sources, std::vector<Outcome>& outcomes) {
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
        if (outcomes[i].status == Status::skipped) {
            bool has_working_sibling = false;
            for (std::size_t other = 0; other < outcomes.size(); ++other) {
                has_working_sibling |=
                    outcomes[other].status == Status::done && are_siblings(sources.scans[i], sources.scans[other]);
            }
            outcomes[i].status = has_working_sibling ? Status::skipped : Status::failed;
        }
    }
    outcomes.insert(outcomes.end(), sources.failures.begin(), sources.failures.end());
    for (const Outcome& outcome : outcomes) {
        if (outcome.status == Status::failed) {
            log::error("{}", outcome.reason);
        } else if (outcome.status == Status::skipped) {
            log::info("skipped series {} in {}", outcome.id, outcome.reason);
        }
    }
}

}  // namespace nodulekit
