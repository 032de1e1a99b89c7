#pragma once

#include "nodulekit/pipeline/evaluate.h"

/// Several scores on the same scans, as the tables of a paper.
namespace nodulekit {

void refuse_to_overwrite_comparison(const fs::path& folder, bool force);

/// Writes `table.csv`, `table.md` and `table.tex`, and returns the Markdown. The scores have intervals from one seed.
std::string write_comparison(const std::vector<Score>& scores, const std::string& protocol, const fs::path& folder);

}  // namespace nodulekit
