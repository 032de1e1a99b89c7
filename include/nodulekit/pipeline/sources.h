#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "nodulekit/imaging/dicom.h"
#include "nodulekit/pipeline/common.h"

namespace nodulekit {

constexpr std::size_t max_input_files = 2'000'000;

/// A scan that has been found but not read.
struct ScanSource {
    std::string id;
    /// Its file, or the folder of its DICOM series.
    fs::path path;
    std::optional<DicomSeries> dicom;

    [[nodiscard]] bool is_prepared() const;
    /// Changes when its files do.
    [[nodiscard]] std::string stamp() const;
};

struct Sources {
    std::vector<ScanSource> scans;
    /// Inputs that yield no scan, and why.
    std::vector<Outcome> failures;
    std::vector<fs::path> xml_files;
};

/// Whether an input that holds XML and no scan is of use.
enum class Xml { wanted, ignored };

/// Each input is a scan or a tree of them. Whatever lies under `output` is passed over.
Sources find_sources(std::span<const fs::path> inputs, const fs::path& output, Xml xml);

/// Reads and prepares a scan, or opens a prepared one. `inspect` sees a scan as it was stored, before it is aligned.
Case load_source(const ScanSource& source, const std::function<void(const Scan&)>& inspect = {});

/// Loads the scans under `inputs` whose ids are `wanted`, one at a time. One that cannot be read is logged and passed
/// over; inputs that hold no scan at all are refused.
void visit_scans(std::span<const fs::path> inputs, const std::function<bool(const std::string&)>& wanted,
                 const std::function<void(const Case&)>& visit);

/// Runs `work`, and turns a failure into an outcome.
Outcome attempt(const ScanSource& source, const std::function<void()>& work);

/// `outcomes` are those of `sources.scans`. A series without lungs is skipped where its folder or study gave another
/// that worked, and fails otherwise. Adds the inputs that yielded nothing, and logs whatever is not done.
void settle(const Sources& sources, std::vector<Outcome>& outcomes);

}  // namespace nodulekit
