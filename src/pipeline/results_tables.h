#pragma once

#include "nodulekit/data/tables.h"
#include "nodulekit/report/pages.h"

namespace nodulekit {

constexpr const char* findings_file = "findings.csv";
constexpr const char* scans_file = "scans.csv";

std::string findings_table(const std::vector<report::IndexEntry>& scans);
std::string scans_table(const std::vector<report::IndexEntry>& scans);

/// The series that `detect`'s model had met before, with their roles, if `findings` still lies in its folder.
BySeries<std::string> model_roles_beside(const fs::path& findings);

/// The series that `detect` finished, with or without a finding.
std::vector<std::string> finished_series_beside(const fs::path& findings);

}  // namespace nodulekit
