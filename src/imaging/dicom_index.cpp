#include <dcmtk/dcmdata/dcsequen.h>

#include <fstream>
#include <map>

#include "imaging/dcmtk.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

using dicom::text_of;

struct Header {
    std::string series;
    std::string study;
    std::uint32_t patient_group = 0;
    std::vector<DicomSlice> slices;
    /// Why a sound file is no CT slice.
    std::string other_kind;
    std::string damage;
};

constexpr std::string_view magnetic_resonance = "MR, not CT";

/// A file that is named like DICOM counts even without the marker, so that an emptied slice is noticed.
bool claims_to_be_dicom(const fs::path& path) {
    constexpr std::size_t preamble = 128;
    std::string start(preamble + 4, '\1');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    const std::string extension = lower_case(path.extension().string());
    const bool bare_data_set = start.starts_with(std::string_view("\x08\x00", 2)) && start[3] == '\0';
    return start.ends_with("DICM") || bare_data_set || extension == ".dcm" || extension == ".ima";
}

/// Finds an attribute of one frame: among its own functional groups, then the shared ones, then at the top level.
class FrameAttributes {
public:
    FrameAttributes(DcmItem& top, DcmItem* own) : top_(&top), own_(own) {
        top.findAndGetSequenceItem(DCM_SharedFunctionalGroupsSequence, shared_);
    }

    [[nodiscard]] std::vector<double> numbers(const DcmTagKey& group, const DcmTagKey& tag) const {
        DcmItem* holder = top_;
        for (DcmItem* groups : {shared_, own_}) {
            DcmItem* found = nullptr;
            if (groups != nullptr && groups->findAndGetSequenceItem(group, found).good()) {
                holder = found;
            }
        }
        const std::string text = text_of(*holder, tag);
        std::vector<double> values;
        if (!text.empty()) {
            for (const std::string_view part : split(text, '\\')) {
                const std::optional<double> value = parse_number(part);
                if (!value) {
                    throw Error("its {} is not a number", DcmTag(tag).getTagName());
                }
                values.push_back(*value);
            }
        }
        return values;
    }

private:
    DcmItem* top_;
    DcmItem* own_;
    DcmItem* shared_ = nullptr;
};

/// False where the image has no place in the patient, as a dose report has none.
bool place_slice(const FrameAttributes& frame, DicomSlice& slice) {
    const std::vector<double> position = frame.numbers(DCM_PlanePositionSequence, DCM_ImagePositionPatient);
    const std::vector<double> axes = frame.numbers(DCM_PlaneOrientationSequence, DCM_ImageOrientationPatient);
    const std::vector<double> spacing = frame.numbers(DCM_PixelMeasuresSequence, DCM_PixelSpacing);
    if (position.size() != 3 || axes.size() != 6 || spacing.size() != 2) {
        return false;
    }
    slice.position = {position[0], position[1], position[2]};
    // PixelSpacing gives the distance between rows first.
    slice.column_step_mm = unit({axes[0], axes[1], axes[2]}) * spacing[1];
    slice.row_step_mm = unit({axes[3], axes[4], axes[5]}) * spacing[0];
    if (!std::isnormal(length(cross(slice.column_step_mm, slice.row_step_mm)))) {
        throw Error("its orientation or pixel spacing is impossible");
    }
    const std::vector<double> slope = frame.numbers(DCM_PixelValueTransformationSequence, DCM_RescaleSlope);
    const std::vector<double> intercept = frame.numbers(DCM_PixelValueTransformationSequence, DCM_RescaleIntercept);
    slice.slope = slope.empty() ? 1 : slope[0];
    slice.intercept = intercept.empty() ? 0 : intercept[0];
    return true;
}

std::string other_kind_of(DcmDataset& data) {
    const std::string modality = text_of(data, DCM_Modality);
    if (data.tagExists(DCM_DirectoryRecordSequence) || data.tagExists(DCM_FileSetID)) {
        return "a DICOMDIR";
    }
    if (!modality.empty() && modality != "CT") {
        return modality + ", not CT";
    }
    if (text_of(data, DCM_ImageType).contains("LOCALIZER")) {
        return "a localizer";
    }
    return text_of(data, DCM_PhotometricInterpretation).starts_with("MONOCHROME") || !data.tagExists(DCM_PixelData)
               ? ""
               : "a colour picture";
}

void read_slices(const fs::path& path, DcmDataset& data, Header& header) {
    Uint16 rows = 0;
    Uint16 columns = 0;
    data.findAndGetUint16(DCM_Rows, rows);
    data.findAndGetUint16(DCM_Columns, columns);
    if (header.series.empty() || rows == 0 || columns == 0 || !data.tagExists(DCM_PixelData)) {
        throw Error("is cut short or holds no image");
    }
    DcmSequenceOfItems* frames = nullptr;
    data.findAndGetSequence(DCM_PerFrameFunctionalGroupsSequence, frames);
    const int count = frames == nullptr ? 1 : static_cast<int>(frames->card());
    DcmObject* own = nullptr;
    for (int frame = 0; frame < count; ++frame) {
        own = frames == nullptr ? nullptr : frames->nextInContainer(own);
        DicomSlice slice{path, frame, text_of(data, DCM_SOPInstanceUID), {}, {}, {}, columns, rows};
        if (!place_slice({data, dynamic_cast<DcmItem*>(own)}, slice)) {
            header.slices.clear();
            header.other_kind = "an image without a position in the patient";
            return;
        }
        if (Sint32 number = frame + 1; frames != nullptr || data.findAndGetSint32(DCM_InstanceNumber, number).good()) {
            slice.number = number;
        }
        header.slices.push_back(std::move(slice));
    }
}

Header read_header(const fs::path& path) {
    Header header;
    if (!claims_to_be_dicom(path)) {
        return header;
    }
    DcmFileFormat file;
    const OFCondition loaded = dicom::load(path, file);
    DcmDataset& data = *file.getDataset();
    header.other_kind = other_kind_of(data);
    // The last element of a file that is cut short may be half read, so it does not name the series.
    header.series = loaded.good() || data.tagExists(DCM_Rows) ? text_of(data, DCM_SeriesInstanceUID) : "";
    header.study = text_of(data, DCM_StudyInstanceUID);
    const std::string patient = text_of(data, DCM_PatientID);
    header.patient_group = patient_group_of(patient.empty() ? header.study + header.series : patient);
    try {
        if (loaded.bad() && (header.other_kind.empty() || header.series.empty())) {
            throw Error("is not readable as DICOM: {}", loaded.text());
        }
        if (header.other_kind.empty() && !data.tagExists(DCM_Rows) &&
            !text_of(data, DCM_SOPClassUID).starts_with("1.2.840.10008.5.1.4.1.1.2") && !header.series.empty()) {
            header.other_kind = "an object without an image";
        }
        if (header.other_kind.empty()) {
            read_slices(path, data, header);
        }
    } catch (const Error& error) {
        header.slices.clear();
        header.damage = std::format("{}: {}", path.string(), error.what());
    }
    return header;
}

/// A damaged file spoils its own series or, where that is unknown, every series beside it.
bool blame_series(const Header& header, const fs::path& folder, std::vector<DicomSeries>& all) {
    bool blamed = false;
    for (DicomSeries& series : all) {
        const auto beside = [&](const DicomSlice& slice) { return slice.file.parent_path() == folder; };
        const bool near = series.folder == folder || series.folder.parent_path() == folder.parent_path();
        if (header.series.empty() ? near && std::ranges::any_of(series.slices, beside) : header.series == series.uid) {
            series.damage.push_back(header.damage);
            blamed = true;
        }
    }
    return blamed;
}

}  // namespace

DicomIndex index_dicom(std::span<const fs::path> files) {
    std::vector<Header> headers(files.size());
    parallel_for(files.size(), [&](std::size_t i) { headers[i] = read_header(files[i]); });

    DicomIndex index;
    std::map<std::string, std::size_t> place_of_series;
    std::map<std::pair<fs::path, std::string>, std::size_t> others;
    for (std::size_t i = 0; i < files.size(); ++i) {
        Header& header = headers[i];
        if (!header.slices.empty()) {
            const auto [entry, is_new] = place_of_series.try_emplace(header.series, index.series.size());
            if (is_new) {
                index.series.push_back(
                    {header.series, header.study, header.patient_group, files[i].parent_path(), {}, {}});
            }
            std::ranges::move(header.slices, std::back_inserter(index.series[entry->second].slices));
        } else if (header.damage.empty() && !header.other_kind.empty()) {
            ++others[{files[i].parent_path(), header.other_kind}];
        }
    }
    std::map<fs::path, std::string> stray_damage;
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (!headers[i].damage.empty() && !blame_series(headers[i], files[i].parent_path(), index.series)) {
            stray_damage.try_emplace(files[i].parent_path(), headers[i].damage);
        }
    }
    for (const auto& [folder, damage] : stray_damage) {
        index.left_out.push_back({folder, damage, true});
    }
    for (const auto& [kind, count] : others) {
        const fs::path& folder = kind.first;
        const bool alone = !std::ranges::contains(index.series, folder, &DicomSeries::folder);
        index.left_out.push_back({folder,
                                  std::format("{}: {} ({})", folder.string(), kind.second, counted(count, "file")),
                                  alone && kind.second == magnetic_resonance});
    }
    return index;
}

}  // namespace nodulekit
