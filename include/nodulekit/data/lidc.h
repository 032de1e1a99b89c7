#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nodulekit/data/case.h"

/// The radiologists' reads of LIDC-IDRI.
namespace nodulekit::lidc {

struct Pixel {
    int column;
    int row;
};

/// What one reader drew on one slice: an outline, or a single pixel.
struct Contour {
    std::string slice_uid;
    double z_mm = 0;
    bool is_hole = false;
    std::vector<Pixel> edge;
};

/// One reader's view of one lesion.
struct Mark {
    int reader = 0;
    /// False for the point marks on nodules under 3 mm and on non-nodules.
    bool outlined = false;
    std::vector<Contour> contours;
    Ratings ratings = {};
};

struct Reading {
    std::string series;
    std::vector<Mark> marks;
};

/// A second file for a series is a resubmission of the same reads, so the fuller one stands for both.
void keep_fuller(Reading reading, std::map<std::string, Reading, std::less<>>& by_series);

/// How the scan's pixels lie in the patient.
struct SliceGeometry {
    /// The centre of a contour's first pixel (column 0, row 0).
    std::function<WorldPoint(const Contour&)> origin_of;
    Vector column_step_mm;
    Vector row_step_mm;
    double slice_gap_mm = 0;
};

/// Groups the readers' marks. Nodules that at least `agreement` readers outlined are the positives, with the mean of
/// their centres and volume-equivalent diameters; every other mark is excluded.
Labels consensus(const Reading& reading, const SliceGeometry& geometry, int agreement);

/// The same groups at any agreement, with their masks on the voxels of `scan`, an aligned grid. A group whose outlines
/// enclose no voxel is left out.
std::vector<DrawnNodule> drawings(const Reading& reading, const SliceGeometry& geometry, const Grid& scan);

}  // namespace nodulekit::lidc
