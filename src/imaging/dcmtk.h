#pragma once

#include <dcmtk/config/osconfig.h>
#include <dcmtk/dcmdata/dcdatset.h>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>

#include <span>

#include "nodulekit/imaging/dicom.h"

namespace nodulekit::dicom {

/// Parses a file. Its pixel data stays on disk until it is asked for.
OFCondition load(const fs::path& path, DcmFileFormat& file);

/// Throws where `load` fails.
void load_whole(const fs::path& path, DcmFileFormat& file);

/// Empty where the attribute is absent.
inline std::string text_of(DcmItem& item, const DcmTagKey& tag) {
    OFString value;
    item.findAndGetOFStringArray(tag, value);
    return {value.c_str(), value.length()};
}

/// The slices that `read_dicom` uses, in its order.
std::vector<const DicomSlice*> ordered_slices(const DicomSeries& series);

/// A slice, and where its values go.
struct Destination {
    const DicomSlice* slice;
    std::span<std::int16_t> hu;
};

/// Decodes frames of one file into HU.
void decode_frames(std::span<const Destination> frames);

}  // namespace nodulekit::dicom
