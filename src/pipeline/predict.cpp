#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/imaging/raster_file.h"
#include "nodulekit/pipeline/sources.h"
#include "pipeline/classifier_run.h"

namespace nodulekit {
namespace {

/// Read and classified together, so that memory does not grow with their number.
constexpr std::size_t regions_at_once = 128;

std::vector<fs::path> pictures_under(const std::vector<fs::path>& inputs) {
    const std::set<std::string> endings{".png", ".jpg", ".jpeg", ".tif", ".tiff", ".dcm"};
    std::vector<fs::path> files;
    for (const fs::path& input : inputs) {
        const std::size_t before = files.size();
        if (!fs::is_directory(input)) {
            files.push_back(input);
            continue;
        }
        std::ranges::copy_if(list_files(input), std::back_inserter(files), [&](const fs::path& file) {
            return endings.contains(lower_case(file.extension().string()));
        });
        if (files.size() == before) {
            throw Error("{}: holds no PNG, JPEG, TIFF or .dcm file", input.string());
        }
    }
    return files;
}

Predictions for_pictures(const LoadedClassifier& classifier, const std::vector<fs::path>& inputs) {
    const std::vector<fs::path> files = pictures_under(inputs);
    Predictions result{"file,malignancy\n"};
    for (std::size_t first = 0; first < files.size(); first += regions_at_once) {
        std::vector<Region> regions(std::min(regions_at_once, files.size() - first));
        parallel_for(regions.size(), [&](std::size_t i) {
            try {
                regions[i].picture =
                    resized(read_raster(files[first + i]), classifier.shape.side, classifier.shape.side);
                regions[i].name = files[first + i].string();
            } catch (const Error& error) {
                log::error("{}", error.what());
            }
        });
        result.failures += std::erase_if(regions, [](const Region& region) { return region.name.empty(); });
        const std::vector<double> probabilities = classifier.classify(list_of(regions));
        for (std::size_t i = 0; i < regions.size(); ++i) {
            result.table += std::format("{},{:.6f}\n", csv_cell(regions[i].name), probabilities[i]);
        }
    }
    return result;
}

std::string rows_for(const LoadedClassifier& classifier, const Case& scan, std::span<const Finding> findings) {
    std::vector<Region> regions;
    for (const Finding& finding : findings) {
        const WorldPoint& at = finding.centre;
        if (!scan.hu.grid().contains(at)) {
            throw Error("the finding at ({}, {}, {}) lies outside the scan; coordinates are LPS", at.x, at.y, at.z);
        }
        if (classifier.shape.with_diameter && finding.diameter_mm <= 0) {
            throw Error("this classifier needs each finding's diameter_mm");
        }
        regions.push_back({cut_region(scan.hu, at, classifier.shape), finding.diameter_mm});
    }
    const std::vector<double> probabilities = classifier.classify(list_of(regions));
    std::string rows;
    for (std::size_t i = 0; i < findings.size(); ++i) {
        rows += std::format("{},{:.6f}\n", finding_row(scan.id, findings[i]), probabilities[i]);
    }
    return rows;
}

Predictions for_findings(const LoadedClassifier& classifier, const PredictOptions& options) {
    BySeries<std::vector<Finding>> left = read_findings(options.findings, Diameters::wanted);
    Predictions result{std::format("{},malignancy\n", findings_header)};
    const auto classify_scan = [&](const Case& scan) {
        if (!classifier.model.info.role_of(scan.id).empty()) {
            log::warning("{}: the classifier was trained on this scan", scan.id);
        }
        const std::vector<Finding> findings = std::exchange(left.at(scan.id), {});
        for (std::span rest(findings); !rest.empty();) {
            const std::span part = rest.first(std::min(regions_at_once, rest.size()));
            result.table += with_context(scan.id, [&] { return rows_for(classifier, scan, part); });
            rest = rest.subspan(part.size());
        }
    };
    visit_scans(options.inputs, [&](const std::string& id) { return left.contains(id); }, classify_scan);
    for (const auto& [series, findings] : left) {
        if (!findings.empty()) {
            log::error("{}: is not among the scans that were read, so its findings are left out", series);
            result.failures += findings.size();
        }
    }
    return result;
}

}  // namespace

Predictions predict(const PredictOptions& options) {
    if (!options.out.empty()) {
        refuse_overwrite(options.out, options.common.force);
    }
    const LoadedClassifier classifier(options.model, options.common.compute);
    const bool learnt_ct = !classifier.model.info.training_series.empty();
    if (learnt_ct == options.findings.empty()) {
        throw UsageError(
            "{}: learnt from {}", options.model.string(),
            learnt_ct ? "CT, so give it scans and --findings" : "pictures, so it cannot classify findings");
    }
    Predictions result = learnt_ct ? for_findings(classifier, options) : for_pictures(classifier, options.inputs);
    if (!options.out.empty()) {
        write_file(options.out, result.table);
    }
    return result;
}

}  // namespace nodulekit
