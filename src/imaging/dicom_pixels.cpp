#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcxfer.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>
#include <dcmtk/oflog/oflog.h>
#include <gdcmImageReader.h>
#include <gdcmTrace.h>

#include <mutex>

#include "imaging/dcmtk.h"
#include "imaging/hounsfield.h"
#include "nodulekit/base/error.h"

namespace nodulekit::dicom {
namespace {

struct PixelFormat {
    explicit PixelFormat(DcmDataset& data) {
        Uint16 representation = 0;
        data.findAndGetUint16(DCM_BitsAllocated, bits_allocated);
        data.findAndGetUint16(DCM_BitsStored, bits_stored);
        data.findAndGetUint16(DCM_PixelRepresentation, representation);
        is_signed = representation != 0;
        if (bits_allocated != 16 || bits_stored < 8 || bits_stored > 16) {
            throw Error("stores {} of {} bits a pixel, where CT has 12 to 16 of 16", bits_stored, bits_allocated);
        }
    }

    Uint16 bits_allocated = 0;
    Uint16 bits_stored = 0;
    bool is_signed = false;
};

/// Converts in place.
void finish_frame(const PixelFormat& format, const Destination& frame) {
    const int spare_bits = 16 - format.bits_stored;
    const DicomSlice& slice = *frame.slice;
    if (format.is_signed) {
        for (std::int16_t& value : frame.hu) {
            value = static_cast<std::int16_t>(static_cast<std::int16_t>(value << spare_bits) >> spare_bits);
        }
        to_hounsfield<std::int16_t>(frame.hu, slice.slope, slice.intercept, frame.hu.data());
        return;
    }
    const std::span stored(reinterpret_cast<std::uint16_t*>(frame.hu.data()), frame.hu.size());
    // Spare bits may hold an overlay, but when all of them are set the pixel is negative padding.
    const auto used = static_cast<std::uint16_t>(0xFFFF >> spare_bits);
    for (std::uint16_t& value : stored) {
        value = (value | used) == 0xFFFF ? value : static_cast<std::uint16_t>(value & used);
    }
    to_hounsfield<std::uint16_t>(stored, slice.slope, slice.intercept, frame.hu.data());
}

/// DCMTK has no JPEG 2000.
void decode_with_gdcm(std::span<const Destination> frames) {
    gdcm::ImageReader reader;
    reader.SetFileName(frames.front().slice->file.c_str());
    const std::size_t frame_bytes = frames.front().hu.size_bytes();
    const bool read = reader.Read() && reader.GetImage().GetBufferLength() <=
                                           frame_bytes * static_cast<std::size_t>(max_voxels_per_axis);
    std::vector<char> all(read ? reader.GetImage().GetBufferLength() : 0);
    if (!read || !reader.GetImage().GetBuffer(all.data())) {
        throw Error("its JPEG 2000 pixels cannot be decoded");
    }
    for (const Destination& frame : frames) {
        const std::size_t start = frame_bytes * static_cast<std::size_t>(frame.slice->frame);
        if (start + frame_bytes > all.size()) {
            throw Error("holds fewer pixels than its header says");
        }
        std::memcpy(frame.hu.data(), &all[start], frame_bytes);
    }
}

void decode_with_dcmtk(DcmDataset& data, std::span<const Destination> frames) {
    DcmElement* pixels = nullptr;
    if (data.findAndGetElement(DCM_PixelData, pixels).bad()) {
        throw Error("holds no pixels");
    }
    for (const Destination& frame : frames) {
        Uint32 fragment = 0;
        OFString colours;
        const OFCondition result =
            pixels->getUncompressedFrame(&data, static_cast<Uint32>(frame.slice->frame), fragment, frame.hu.data(),
                                         static_cast<Uint32>(frame.hu.size_bytes()), colours);
        if (result.bad()) {
            throw Error("its pixels ({}) are damaged or cannot be decoded: {}",
                        DcmXfer(data.getOriginalXfer()).getXferName(), result.text());
        }
    }
}

}  // namespace

OFCondition load(const fs::path& path, DcmFileFormat& file) {
    static std::once_flag once;
    std::call_once(once, [] {
        OFLog::configure(
            OFLogger::OFF_LOG_LEVEL);  // Failures come back as conditions, and its log may quote a patient's name.
        gdcm::Trace::WarningOff();
        gdcm::Trace::ErrorOff();
        DJDecoderRegistration::registerCodecs();
        DJLSDecoderRegistration::registerCodecs();
        DcmRLEDecoderRegistration::registerCodecs();
    });
    return file.loadFile(path.c_str());
}

void load_whole(const fs::path& path, DcmFileFormat& file) {
    if (const OFCondition loaded = load(path, file); loaded.bad()) {
        throw Error("is not readable as DICOM: {}", loaded.text());
    }
}

void decode_frames(std::span<const Destination> frames) {
    const fs::path& path = frames.front().slice->file;
    with_context(path.string(), [&] {
        DcmFileFormat file;
        load_whole(path, file);
        DcmDataset& data = *file.getDataset();
        const PixelFormat format(data);
        if (std::string_view(DcmXfer(data.getOriginalXfer()).getXferName()).contains("JPEG 2000")) {
            decode_with_gdcm(frames);
        } else {
            decode_with_dcmtk(data, frames);
        }
        for (const Destination& frame : frames) {
            finish_frame(format, frame);
        }
    });
}

}  // namespace nodulekit::dicom
