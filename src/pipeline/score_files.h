#pragma once

#include "nodulekit/pipeline/evaluate.h"

namespace nodulekit {

void refuse_to_overwrite_scores(const fs::path& folder, bool force);
void write_score_files(const std::vector<Score>& scores, const fs::path& folder);

}  // namespace nodulekit
