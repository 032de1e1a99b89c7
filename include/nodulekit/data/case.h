#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nodulekit/geometry/volume.h"

namespace nodulekit {

/// A labelled ball in the patient.
struct Nodule {
    WorldPoint centre;
    /// Negative where the label gives no size, as LUNA16's point marks do.
    double diameter_mm = 0;

    [[nodiscard]] double radius_mm() const { return diameter_mm < 0 ? 5 : diameter_mm / 2; }
    [[nodiscard]] bool contains(const WorldPoint& point) const { return length(point - centre) < radius_mm(); }
};

struct Labels {
    std::vector<Nodule> nodules;
    /// Neither hits nor false positives, and never training negatives.
    std::vector<Nodule> excluded;

    /// Whether any label, of either kind, lies within `margin_mm` of the point.
    [[nodiscard]] bool touch(const WorldPoint& point, double margin_mm) const;
};

/// What LIDC's readers rate, by the names in its XML.
constexpr std::array<const char*, 9> rating_names{"subtlety",  "internalStructure", "calcification", "sphericity",
                                                  "margin",    "lobulation",        "spiculation",   "texture",
                                                  "malignancy"};

/// One reader's, by name.
using Ratings = std::map<std::string, int>;

/// A nodule as its readers outlined and rated it.
struct DrawnNodule {
    Nodule nodule;
    /// What at least half of them enclosed, on an aligned grid.
    Mask mask;
    std::vector<Ratings> ratings;
};

/// The nearest drawing that is of this nodule, or null.
const DrawnNodule* drawing_of(const Nodule& nodule, const std::vector<DrawnNodule>& drawings);

/// What a detector reports.
struct Finding {
    WorldPoint centre;
    double probability = 0;
    /// 0 where it is not known.
    double diameter_mm = 0;
};

/// The values of a lung label map. Every non-zero voxel belongs to the search region.
enum LungLabel : std::uint8_t { outside_lungs, right_lung, left_lung, right_margin, left_margin };

constexpr bool is_lung(std::uint8_t label) { return label == right_lung || label == left_lung; }
constexpr bool is_left(std::uint8_t label) { return label == left_lung || label == left_margin; }

/// A scan as a reader delivers it.
struct Scan {
    std::string id;
    CtVolume hu;
    /// See `patient_group_of`.
    std::uint32_t patient_group = 0;
    std::vector<std::string> cautions = {};
    /// DICOM's InstanceNumber for each slice of `hu`. Empty where slices simply count from 1.
    std::vector<int> slice_numbers = {};
};

/// How a scan lay in its files, which is how a viewer will show it.
struct Storage {
    Grid grid;
    /// As in `Scan`.
    std::vector<int> slice_numbers;
};

/// A scan that is ready for any method: aligned to the patient at its own resolution, with its lungs found.
struct Case {
    std::string id;
    std::uint32_t patient_group = 0;
    CtVolume hu;
    /// `LungLabel`s on a coarser grid.
    Mask lungs;
    /// Absent when nobody labelled the scan, which differs from a scan labelled free of nodules.
    std::optional<Labels> labels = std::nullopt;
    /// The LUNA16 subset whose folder held the scan.
    std::optional<int> subset = std::nullopt;
    /// Reasons to trust findings in this scan less.
    std::vector<std::string> cautions = {};

    /// Absent for a case that was never anything but `hu`.
    std::optional<Storage> storage = std::nullopt;
    /// Every nodule that any reader outlined, whether or not it counts among `labels`.
    std::vector<DrawnNodule> drawings = {};

    [[nodiscard]] const Grid& stored_grid() const { return storage ? storage->grid : hu.grid(); }
    /// The number by which a viewer calls the nearest slice.
    [[nodiscard]] int slice_number_at(const WorldPoint& point) const;
    /// The part of the lung labels' grid that holds the search region.
    [[nodiscard]] Grid search_bounds() const;
    [[nodiscard]] bool in_search_region(const WorldPoint& point) const {
        return lungs.at(point, outside_lungs) != outside_lungs;
    }
};

/// Keeps one patient's scans on one side of a split without storing who the patient is: the number has 24 bits, so
/// very many ids share it. Two patients who share it are merely kept together.
std::uint32_t patient_group_of(std::string_view patient_id);

}  // namespace nodulekit
