#pragma once

#include <map>
#include <string>
#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/data/case.h"

/// The tables of LUNA16, which are also ours.
namespace nodulekit {

template <class T>
using BySeries = std::map<std::string, T, std::less<>>;

BySeries<std::vector<Nodule>> read_annotations(const fs::path& path);
/// Either path may be empty.
BySeries<Labels> read_labels(const fs::path& annotations, const fs::path& excluded);
/// Scoring has no use for them, so it passes over whatever their column holds.
enum class Diameters { ignored, wanted };
BySeries<std::vector<Finding>> read_findings(const fs::path& path, Diameters diameters = Diameters::ignored);
/// In the file's order, each series once.
std::vector<std::string> read_series_list(const fs::path& path);

constexpr std::string_view annotations_header = "seriesuid,coordX,coordY,coordZ,diameter_mm";
constexpr std::string_view findings_header = "seriesuid,coordX,coordY,coordZ,probability,diameter_mm";

std::string annotation_row(std::string_view series, const Nodule& nodule);
/// Each with its line end.
std::string annotation_rows(std::string_view series, const std::vector<Nodule>& nodules);
std::string finding_row(std::string_view series, const Finding& finding);
std::string series_list_text(const std::vector<std::string>& series);

}  // namespace nodulekit
