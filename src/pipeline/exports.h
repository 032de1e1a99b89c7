#pragma once

#include <set>

#include "nodulekit/data/result.h"
#include "nodulekit/pipeline/sources.h"

namespace nodulekit {

constexpr std::string_view page_suffix = ".report.html";
constexpr std::string_view label_map_suffix = ".labels.nii.gz";

/// The files that `detect` writes for each scan: its picture, and what `--export` asks for.
class Exports {
public:
    /// Refuses a name that is not in `export_names`.
    explicit Exports(const std::vector<std::string>& names);

    /// Those that this scan can have, as the endings of their files.
    [[nodiscard]] std::set<std::string> suffixes_for(const ScanSource& source) const;
    /// Each file's name is `stem` with its suffix.
    void write(const ScanSource& source, const MeasuredScan& measured, const std::set<std::string>& suffixes,
               const fs::path& stem) const;

    /// Every ending that a scan's file can have.
    static std::set<std::string> all_suffixes();

private:
    std::set<std::string, std::less<>> names_;
};

}  // namespace nodulekit
