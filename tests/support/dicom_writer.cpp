#include "support/dicom_writer.h"

#include <dcmtk/dcmdata/dcrleerg.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <dcmtk/dcmjpeg/djencode.h>
#include <dcmtk/dcmjpls/djencode.h>
#include <dcmtk/oflog/oflog.h>
#include <gdcmImageChangeTransferSyntax.h>
#include <gdcmImageReader.h>
#include <gdcmWriter.h>

#include "imaging/dcmtk.h"

namespace nodulekit::test {
namespace {

void put(DcmItem& item, const std::map<std::string, std::string>& tags) {
    for (const auto& [keyword, value] : tags) {
        DcmTag tag;
        ASSERT_TRUE(DcmTag::findTagFromName(keyword.c_str(), tag).good()) << keyword;
        if (tag == DCM_PixelPaddingValue) {
            tag.setVR(value.starts_with('-') ? EVR_SS : EVR_US);
        }
        ASSERT_TRUE(
            (value.empty() ? item.findAndDeleteElement(tag) : item.putAndInsertString(tag, value.c_str())).good())
            << keyword;
    }
}

template <class Kind>
std::string decimals(const Triple<double, Kind>& v) {
    return std::format("{:.7f}\\{:.7f}\\{:.7f}", v.x, v.y, v.z);
}

std::map<std::string, std::string> orientation(const Grid& grid) {
    return {{"ImageOrientationPatient", decimals(unit(grid.step_mm(0))) + "\\" + decimals(unit(grid.step_mm(1)))}};
}

std::map<std::string, std::string> pixel_spacing(const Grid& grid) {
    return {{"PixelSpacing", std::format("{:.9f}\\{:.9f}", grid.spacing_mm().y, grid.spacing_mm().x)}};
}

std::map<std::string, std::string> position(const Grid& grid, int z) {
    return {{"ImagePositionPatient", decimals(grid.to_world(Index{0, 0, z}))}};
}

std::map<std::string, std::string> rescale(const SliceFile& slice) {
    return {{"RescaleSlope", std::format("{}", slice.slope)}, {"RescaleIntercept", std::format("{}", slice.intercept)}};
}

void put_common(DcmItem& data, const Grid& grid, const SliceFile& slice, int z) {
    put(data, {{"SOPClassUID", UID_CTImageStorage},
               {"SOPInstanceUID", std::format("{}.{}", slice.series, z)},
               {"Modality", "CT"},
               {"PatientName", patient_name},
               {"PatientID", patient_id},
               {"StudyInstanceUID", "1.2.3"},
               {"StudyDate", study_date},
               {"FrameOfReferenceUID", "1.2.3.9"},
               {"SeriesInstanceUID", slice.series},
               {"InstanceNumber", std::to_string(z)},
               {"SamplesPerPixel", "1"},
               {"PhotometricInterpretation", "MONOCHROME2"},
               {"Rows", std::to_string(grid.size().y)},
               {"Columns", std::to_string(grid.size().x)},
               {"BitsAllocated", "16"},
               {"BitsStored", "16"},
               {"HighBit", "15"},
               {"PixelRepresentation", slice.is_signed ? "1" : "0"}});
}

void append_pixels(const CtVolume& volume, int z, const SliceFile& slice, std::vector<Uint16>& pixels) {
    const Index size = volume.size();
    Box{{0, 0, z}, {size.x, size.y, z + 1}}.for_each([&](const Index& i) {
        const bool outside = slice.padding && std::hypot(2.0 * i.x / size.x - 1, 2.0 * i.y / size.y - 1) > 1;
        pixels.push_back(
            static_cast<Uint16>(outside ? *slice.padding : std::lround((volume[i] - slice.intercept) / slice.slope)));
    });
}

void recompress_as_jpeg_2000(const fs::path& path) {
    gdcm::ImageReader reader;
    reader.SetFileName(path.c_str());
    ASSERT_TRUE(reader.Read());
    gdcm::ImageChangeTransferSyntax change;
    change.SetTransferSyntax(gdcm::TransferSyntax::JPEG2000Lossless);
    change.SetInput(reader.GetImage());
    ASSERT_TRUE(change.Change());
    gdcm::DataElement pixels = change.GetOutput().GetDataElement();
    pixels.SetVR(gdcm::VR::OB);
    gdcm::File& file = reader.GetFile();
    file.GetDataSet().Replace(pixels);
    file.GetHeader().Clear();
    file.GetHeader().SetDataSetTransferSyntax(gdcm::TransferSyntax::JPEG2000Lossless);
    gdcm::Writer writer;
    writer.SetFile(file);
    writer.SetFileName(path.c_str());
    ASSERT_TRUE(writer.Write());
}

void save(DcmFileFormat& file, const std::vector<Uint16>& pixels, Syntax syntax, const fs::path& path) {
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    DJEncoderRegistration::registerCodecs();
    DJLSEncoderRegistration::registerCodecs();
    DcmRLEEncoderRegistration::registerCodecs();
    constexpr std::array syntaxes{EXS_LittleEndianExplicit, EXS_LittleEndianImplicit, EXS_BigEndianExplicit,
                                  EXS_RLELossless,          EXS_JPEGProcess14SV1,     EXS_JPEGLSLossless,
                                  EXS_LittleEndianExplicit};
    const E_TransferSyntax chosen = syntaxes.at(static_cast<std::size_t>(syntax));
    file.getDataset()->putAndInsertUint16Array(DCM_PixelData, pixels.data(), pixels.size());
    fs::create_directories(path.parent_path());
    ASSERT_TRUE(file.getDataset()->chooseRepresentation(chosen, nullptr).good());
    ASSERT_TRUE(file.saveFile(path.c_str(), chosen).good());
    if (syntax == Syntax::jpeg_2000) {
        recompress_as_jpeg_2000(path);
    }
}

DcmItem& item_in(DcmItem& parent, const DcmTagKey& sequence, long index = 0) {
    DcmItem* item = nullptr;
    parent.findOrCreateSequenceItem(sequence, item, index);
    return *item;
}

}  // namespace

void write_series(const CtVolume& volume, const fs::path& folder, const std::function<void(int, SliceFile&)>& vary) {
    const Grid& grid = volume.grid();
    for (int z = 0; z < grid.size().z; ++z) {
        SliceFile slice{std::format("{}.dcm", z)};
        if (vary) {
            vary(z, slice);
        }
        if (slice.skip) {
            continue;
        }
        DcmFileFormat file;
        put_common(*file.getDataset(), grid, slice, z);
        for (const auto& tags :
             {orientation(grid), pixel_spacing(grid), position(grid, z), rescale(slice), slice.tags}) {
            put(*file.getDataset(), tags);
        }
        std::vector<Uint16> pixels;
        append_pixels(volume, z, slice, pixels);
        save(file, pixels, slice.syntax, folder / slice.name);
    }
}

void write_dicom_picture(const std::vector<std::uint16_t>& pixels, int width, const fs::path& path) {
    DcmFileFormat file;
    DcmDataset& data = *file.getDataset();
    data.putAndInsertString(DCM_SOPClassUID, UID_SecondaryCaptureImageStorage);
    data.putAndInsertString(DCM_PhotometricInterpretation, "MONOCHROME2");
    for (const auto& [tag, value] : {std::pair{DCM_Columns, width},
                                     {DCM_Rows, static_cast<int>(pixels.size()) / width},
                                     {DCM_SamplesPerPixel, 1},
                                     {DCM_BitsAllocated, 16},
                                     {DCM_BitsStored, 16},
                                     {DCM_HighBit, 15},
                                     {DCM_PixelRepresentation, 0}}) {
        data.putAndInsertUint16(tag, static_cast<Uint16>(value));
    }
    data.putAndInsertUint16Array(DCM_PixelData, pixels.data(), pixels.size());
    fs::create_directories(path.parent_path());
    ASSERT_TRUE(file.saveFile(path.c_str(), EXS_LittleEndianImplicit).good());
}

void write_multi_frame(const CtVolume& volume, const fs::path& path) {
    const Grid& grid = volume.grid();
    const SliceFile slice;
    DcmFileFormat file;
    DcmDataset& data = *file.getDataset();
    put_common(data, grid, slice, 0);
    put(data, {{"SOPClassUID", UID_EnhancedCTImageStorage}, {"NumberOfFrames", std::to_string(grid.size().z)}});
    DcmItem& shared = item_in(data, DCM_SharedFunctionalGroupsSequence);
    put(item_in(shared, DCM_PlaneOrientationSequence), orientation(grid));
    put(item_in(shared, DCM_PixelMeasuresSequence), pixel_spacing(grid));
    std::vector<Uint16> pixels;
    for (int z = grid.size().z - 1; z >= 0; --z) {
        DcmItem& own = item_in(data, DCM_PerFrameFunctionalGroupsSequence, grid.size().z - 1 - z);
        put(item_in(own, DCM_PlanePositionSequence), position(grid, z));
        put(item_in(own, DCM_PixelValueTransformationSequence), rescale(slice));
        append_pixels(volume, z, slice, pixels);
    }
    save(file, pixels, slice.syntax, path);
}

}  // namespace nodulekit::test
