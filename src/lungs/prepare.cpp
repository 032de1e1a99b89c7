#include "nodulekit/lungs/prepare.h"

#include "nodulekit/base/error.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/lungs/segment.h"

namespace nodulekit {
namespace {

constexpr double thickest_slice_mm = 15;
/// LUNA16 leaves out thicker slices, so no model trained on it has seen them.
constexpr double thickest_usual_slice_mm = 3.05;
constexpr int fewest_slices = 4;

void check_geometry(const Grid& grid) {
    for (int axis = 0; axis < 3; ++axis) {
        const double step_mm = grid.spacing_mm()[axis];
        if (grid.size()[axis] < fewest_slices) {
            throw UnsuitableScan("has only {} slice(s) along one axis; a whole CT volume is needed", grid.size()[axis]);
        }
        if (step_mm < min_spacing_mm || step_mm > thickest_slice_mm) {
            throw Error("its voxels are {:.3g} mm apart, outside the limits of {} to {} mm", step_mm, min_spacing_mm,
                        thickest_slice_mm);
        }
        if (step_mm * grid.size()[axis] > max_extent_mm) {
            throw Error("spans {:.0f} mm, over the limit of {} mm", step_mm * grid.size()[axis], max_extent_mm);
        }
    }
}

void check_hounsfield_units(const CtVolume& scan) {
    // A prime stride, so that the sample does not line up with the rows.
    constexpr std::size_t stride = 1009;
    std::vector<std::int16_t> sample;
    for (std::size_t i = 0; i < scan.voxels().size(); i += stride) {
        sample.push_back(scan.voxels()[i]);
    }
    std::erase(sample, air_hu);  // Padding looks like air on any scale.
    const auto share_between = [&](int low, int high) {
        const auto count = std::ranges::count_if(sample, [=](int value) { return value > low && value < high; });
        return static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(sample.size(), 1));
    };
    // Bone is a few percent of a scan, and is spread widely; a peak there is soft tissue without its intercept.
    if (share_between(850, 1150) > std::max(0.1, share_between(-200, 300) / 4)) {
        throw UnsuitableScan(
            "has soft tissue near 1000 and air near 0, so it is not in Hounsfield units; subtract 1024");
    }
    if (share_between(air_hu, -500) < 0.005) {
        throw UnsuitableScan(
            "holds no air near -1000, so it is not a chest CT in Hounsfield units (MR, or rescaled values?)");
    }
    if (share_between(-200, 300) < 0.01) {
        throw UnsuitableScan("holds no soft tissue near 0, so it is not a chest CT in Hounsfield units");
    }
}

}  // namespace

Case prepare_case(Scan scan) {
    check_geometry(scan.hu.grid());
    check_hounsfield_units(scan.hu);
    const Vector spacing = scan.hu.grid().spacing_mm();
    Storage storage{scan.hu.grid(), std::move(scan.slice_numbers)};
    CtVolume aligned = align_to_patient(std::move(scan.hu));
    LungSegmentation lungs = segment_lungs(aligned);
    Case result{std::move(scan.id), scan.patient_group, std::move(aligned), std::move(lungs.labels)};
    result.storage = std::move(storage);
    result.cautions = std::move(scan.cautions);
    std::ranges::move(lungs.cautions, std::back_inserter(result.cautions));
    if (const double slice_mm = std::max({spacing.x, spacing.y, spacing.z}); slice_mm > thickest_usual_slice_mm) {
        result.cautions.push_back(std::format("slices are {:.3g} mm apart, so small nodules may be missed", slice_mm));
    }
    return result;
}

}  // namespace nodulekit
