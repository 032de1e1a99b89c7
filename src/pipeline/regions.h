#pragma once

#include "nodulekit/pipeline/classify.h"
#include "nodulekit/tasks/classifier.h"

/// What a classifier is shown, from pictures or from CT.
namespace nodulekit {

/// Nodules that were rated 3, of 1 to 5, are left out. Refuses a set that lacks a class.
std::vector<Region> read_regions(const RegionSource& source, const RegionShape& shape);

/// The part of `read_regions` for pictures, which `tables` label: ours, or CBIS-DDSM's.
std::vector<Region> read_picture_regions(const fs::path& data, const std::vector<fs::path>& tables, int side);

/// The axial slice nearest to `centre`, at a fixed scale. Its channels are windows on lung, on soft tissue and on
/// calcium.
Raster cut_region(const CtVolume& hu, const WorldPoint& centre, const RegionShape& shape);

inline RegionList list_of(const std::vector<Region>& regions) {
    RegionList list;
    std::ranges::transform(regions, std::back_inserter(list), [](const Region& region) { return &region; });
    return list;
}

/// Counts, and a hash of the pictures and labels.
std::string describe(const RegionList& regions);

}  // namespace nodulekit
