#pragma once

#include "nodulekit/data/result.h"

/// HTML pages. Each is one file that loads nothing from elsewhere.
namespace nodulekit::report {

std::string scan_page(const MeasuredScan& measured);

struct IndexEntry {
    std::string id;
    /// Absent for a scan that was skipped or failed.
    const ScanResult* result = nullptr;
    /// The scan's page, beside the index; empty if it has none.
    std::string page = {};
    std::string reason = {};
    /// Rather than skipped.
    bool failed = false;
};

std::string index_page(const std::vector<IndexEntry>& entries);

/// A missed nodule or a false positive.
struct Mistake {
    std::string series;
    Nodule place;
    /// Absent for a nodule that no mark hit.
    std::optional<double> probability;
    /// From `mistake_pictures`; empty if the scan was not at hand.
    std::string pictures = {};
};

std::string mistake_pictures(const Case& scan, const Nodule& place);

struct MistakeList {
    std::string title;
    std::string explanation;
    std::vector<Mistake> mistakes;
};

std::string mistakes_page(const std::vector<MistakeList>& lists);

}  // namespace nodulekit::report
