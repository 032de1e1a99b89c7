#pragma once

#include "nodulekit/data/case.h"

/// A case's labels and lungs, laid over any grid.
namespace nodulekit {

/// In a map of nodule shares: a voxel of an excluded finding.
constexpr float neither_class = -1;

/// Each voxel's share of nodule: the readers' outline where the scan has one, and otherwise the labelled ball.
Volume<float> nodule_shares(const Case& scan, const Labels& labels, const Grid& grid);

/// Raises `shares` to the share of each of its voxels that `outline` fills, which is not negative.
void add_shares(const Volume<float>& outline, Volume<float>& shares);

/// The `LungLabel` of each voxel.
Mask lung_labels_on(const Case& scan, const Grid& grid);

void fill_outside_search_region(const Case& scan, float value, Volume<float>& hu);

}  // namespace nodulekit
