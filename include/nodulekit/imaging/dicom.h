#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nodulekit/base/files.h"
#include "nodulekit/data/case.h"

namespace nodulekit {

/// What a header says about one axial, or other, CT image. An enhanced file holds many.
struct DicomSlice {
    fs::path file;
    int frame = 0;
    std::string uid;
    WorldPoint position;
    /// From one pixel to the next along a row, and from one row to the next.
    Vector column_step_mm;
    Vector row_step_mm;
    int columns = 0;
    int rows = 0;
    double slope = 1;
    double intercept = 0;
    /// Its InstanceNumber, or in an enhanced file its frame's number.
    std::optional<int> number = std::nullopt;
};

struct DicomSeries {
    std::string uid;
    std::string study;
    std::uint32_t patient_group = 0;
    /// The folder of its first file.
    fs::path folder;
    std::vector<DicomSlice> slices;
    /// One line for each damaged file that is, or may be, part of it.
    std::vector<std::string> damage;
};

/// DICOM files that are no CT slices, or cannot be read and lie beside no series.
struct LeftOut {
    fs::path folder;
    std::string reason;
    /// Whether a user who named a whole tree would expect a result for it.
    bool is_failure = false;
};

struct DicomIndex {
    std::vector<DicomSeries> series;
    std::vector<LeftOut> left_out;
};

/// Reads the headers of those `files` that are DICOM, whatever their names, and groups the CT slices by series.
DicomIndex index_dicom(std::span<const fs::path> files);

/// Each slice is placed by its own position. Padding becomes air.
Scan read_dicom(const DicomSeries& series);

}  // namespace nodulekit
