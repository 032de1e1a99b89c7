#pragma once

#include "nodulekit/data/lidc.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/pipeline/preprocess.h"
#include "nodulekit/pipeline/sources.h"

namespace nodulekit {

/// Every label that `preprocess` was given or found.
class LabelBook {
public:
    LabelBook(const PreprocessOptions& options, const Sources& sources);

    /// The tables where they name the series, else its LIDC XML, else none at all in a labelled set. `stored` is the
    /// scan's grid as its file has it, since outlines count its pixels; a prepared case has lost it.
    [[nodiscard]] std::optional<Labels> labels_for(const ScanSource& source, const std::optional<Grid>& stored) const;

    /// What the series' XML outlines, on the voxels of `aligned`.
    [[nodiscard]] std::vector<DrawnNodule> drawings_for(const ScanSource& source, const Grid& stored,
                                                        const Grid& aligned) const;
    [[nodiscard]] bool has_readings() const { return !readings_.empty(); }
    /// Changes when the series' labels do.
    [[nodiscard]] std::string stamp(const std::string& series) const;

private:
    BySeries<Labels> tables_;
    BySeries<lidc::Reading> readings_;
    bool has_annotations_ = false;
    int agreement_;
};

/// Refuses labels that cannot be this scan's, naming the likely mistake, and warns of each outside the search region.
void check_labels(const Case& scan, const Labels& labels);

}  // namespace nodulekit
