#pragma once

#include <dcmtk/dcmdata/dcuid.h>
#include <dcmtk/ofstd/ofuuid.h>

#include "imaging/dcmtk.h"
#include "nodulekit/base/error.h"

/// What the SEG and SR writers share.
namespace nodulekit::dicom {

constexpr const char* product = "nodulekit";

inline void require(const OFCondition& result) {
    if (result.bad()) {
        throw Error("cannot be written: {}", result.text());
    }
}

/// From a UUID, so that it needs no registered root.
inline OFString new_uid() {
    OFString uid;
    return OFUUID().toString(uid, OFUUID::ER_RepresentationOID);
}

/// The header of a series' first slice, which supplies the patient, the study and the frame of reference.
class SourceHeader {
public:
    explicit SourceHeader(const DicomSeries& series) : slices(ordered_slices(series)) {
        require(load(slices.front()->file, file_));
        for (const DcmTagKey& tag :
             {DCM_StudyInstanceUID, DCM_FrameOfReferenceUID, DCM_SOPClassUID, DCM_SOPInstanceUID}) {
            if (text(tag).empty()) {
                throw Error("cannot refer to {}, which has no {}", slices.front()->file.string(),
                            DcmTag(tag).getTagName());
            }
        }
    }

    DcmDataset& data() { return *file_.getDataset(); }
    OFString text(const DcmTagKey& tag) { return text_of(data(), tag).c_str(); }
    bool is_multi_frame() { return data().tagExists(DCM_PerFrameFunctionalGroupsSequence); }

    std::vector<const DicomSlice*> slices;

private:
    DcmFileFormat file_;
};

inline void save(DcmFileFormat& file, const fs::path& path) {
    write_through(path,
                  [&](const fs::path& staged) { require(file.saveFile(staged.c_str(), EXS_LittleEndianExplicit)); });
}

}  // namespace nodulekit::dicom
