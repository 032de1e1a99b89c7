#pragma once

#include "nodulekit/data/result.h"
#include "nodulekit/imaging/dicom.h"

/// Results as DICOM objects in the source's study. They carry its patient and study attributes, as the standard
/// demands.
namespace nodulekit {

/// A binary SEG with a segment for each finding over the threshold, on the source's own slices. There is at least one.
void write_dicom_segmentation(const DicomSeries& source, const MeasuredScan& measured, const fs::path& path);

/// A measurement report (TID 1500) whose groups refer to the segments of `segmentation`, a file that is needed only
/// where there are findings.
void write_dicom_report(const DicomSeries& source, const ScanResult& result, const fs::path& segmentation,
                        const fs::path& path);

}  // namespace nodulekit
