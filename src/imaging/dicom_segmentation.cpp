#include <dcmtk/dcmfg/fgderimg.h>
#include <dcmtk/dcmfg/fgfracon.h>
#include <dcmtk/dcmfg/fgpixmsr.h>
#include <dcmtk/dcmfg/fgplanor.h>
#include <dcmtk/dcmfg/fgplanpo.h>
#include <dcmtk/dcmseg/segdoc.h>
#include <dcmtk/dcmseg/segment.h>

#include <map>
#include <set>

#include "imaging/dicom_source.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/imaging/dicom_results.h"

namespace nodulekit {
namespace {

using dicom::require;

/// A decimal string holds 16 characters.
OFString decimal(double value) { return std::format("{:.9g}", std::abs(value) < 1e-9 ? 0 : value).c_str(); }

Grid grid_of(const DicomSlice& slice, double thickness_mm) {
    const Vector normal = unit(cross(slice.column_step_mm, slice.row_step_mm));
    return {{slice.columns, slice.rows, 1},
            slice.position,
            {slice.column_step_mm, slice.row_step_mm, normal * thickness_mm}};
}

/// A mask on the source's slices, by their place in the stack. Slices that it misses are left out.
std::map<std::size_t, Mask> frames_of(const Mask& mask, const std::vector<const DicomSlice*>& slices) {
    const WorldPoint centre = mask.grid().centre();

    std::map<std::size_t, Mask> frames;
    for (std::size_t place = 0; place < slices.size(); ++place) {
        const Grid grid = grid_of(*slices[place], 1);
        for_voxels_under(mask, grid, [&](const Index& i) { frames.try_emplace(place, grid, 0).first->second[i] = 1; });
    }
    if (frames.empty()) {  // It lies within a gap between slices, and a segment needs a frame.
        const auto nearest = std::ranges::min_element(
            slices, {}, [&](const DicomSlice* slice) { return std::abs(grid_of(*slice, 1).to_voxel(centre).z); });
        frames.try_emplace(static_cast<std::size_t>(nearest - slices.begin()), grid_of(**nearest, 1), 0);
    }
    return frames;
}

void describe_series(dicom::SourceHeader& source, double slice_mm, DcmSegmentation& seg) {
    require(seg.importFromSourceImage(source.data()));
    require(seg.getSeries().setSeriesInstanceUID(dicom::new_uid()));
    require(seg.getSeries().setSeriesNumber("9001"));
    require(seg.getSeries().setSeriesDescription("Lung nodules, for research only"));
    require(seg.getSOPCommon().setSOPInstanceUID(dicom::new_uid()));
    const OFString organization = dicom::new_uid();
    IODMultiframeDimensionModule& dimensions = seg.getDimensions();
    require(dimensions.addDimensionIndex(DCM_ReferencedSegmentNumber, organization, DCM_SegmentIdentificationSequence,
                                         "Segment"));
    require(
        dimensions.addDimensionIndex(DCM_ImagePositionPatient, organization, DCM_PlanePositionSequence, "Position"));

    const DicomSlice& first = *source.slices.front();
    FGPixelMeasures measures;
    require(
        measures.setPixelSpacing(decimal(length(first.row_step_mm)) + "\\" + decimal(length(first.column_step_mm))));
    require(measures.setSliceThickness(decimal(slice_mm)));
    require(measures.setSpacingBetweenSlices(decimal(slice_mm)));
    require(seg.addForAllFrames(measures));
    const Vector along = unit(first.column_step_mm);
    const Vector down = unit(first.row_step_mm);
    FGPlaneOrientationPatient orientation;
    require(orientation.setImageOrientationPatient(decimal(along.x), decimal(along.y), decimal(along.z),
                                                   decimal(down.x), decimal(down.y), decimal(down.z)));
    require(seg.addForAllFrames(orientation));
}

void refer_to_instances(const DicomSeries& series, dicom::SourceHeader& source, DcmSegmentation& seg) {
    const OFString study = source.text(DCM_StudyInstanceUID);
    IODReferences references;
    std::set<std::string> listed;
    for (const DicomSlice* slice : source.slices) {
        if (listed.insert(slice->uid).second) {
            references.add(new IODImageReference(dicom::product, study, series.uid.c_str(), slice->uid.c_str(),
                                                 source.text(DCM_SOPClassUID)));
        }
    }
    seg.getCommonInstanceReference().addReferences(references, study);
}

Uint16 add_segment(std::size_t rank, DcmSegmentation& seg) {
    const OFString label = std::format("Nodule {}", rank).c_str();
    DcmSegment* segment = nullptr;
    require(DcmSegment::create(segment, label, {"49755003", "SCT", "Morphologically Abnormal Structure"},
                               {"27925004", "SCT", "Nodule"}, DcmSegTypes::SAT_AUTOMATIC, dicom::product));
    Uint16 number = 0;
    require(seg.addSegment(segment, number));  // It now owns the segment.
    require(segment->setTrackingID(label));
    require(segment->setTrackingUID(dicom::new_uid()));
    require(segment->setRecommendedDisplayCIELabValue(53000, 35500, 54000));  // Amber, as in the pictures.
    return number;
}

void refer_to_slice(const DicomSlice& slice, dicom::SourceHeader& source, FGDerivationImage& derivation) {
    DerivationImageItem* item = nullptr;
    require(derivation.addDerivationImageItem({"113076", "DCM", "Segmentation"}, "", item));
    SourceImageItem* image = nullptr;
    require(item->addSourceImageItem(&source.data(), {"121322", "DCM", "Source image for image processing operation"},
                                     image));
    require(image->getImageSOPInstanceReference().setReferencedSOPInstanceUID(slice.uid.c_str(), OFFalse));
    require(image->setSpatialLocationsPreserved("YES", OFTrue));
    if (source.is_multi_frame()) {
        require(image->getImageSOPInstanceReference().addReferencedFrameNumber(static_cast<Uint16>(slice.frame + 1)));
    }
}

void add_segments(std::span<const Outline> outlines, dicom::SourceHeader& source, DcmSegmentation& seg) {
    std::vector<std::map<std::size_t, Mask>> segments;
    std::set<std::size_t> used_places;
    for (const Outline& outline : outlines) {
        for (const auto& frame : segments.emplace_back(frames_of(outline.mask, source.slices))) {
            used_places.insert(frame.first);
        }
    }
    for (std::size_t i = 0; i < segments.size(); ++i) {
        const Uint16 number = add_segment(i + 1, seg);
        for (auto& [place, frame] : segments[i]) {
            const DicomSlice& slice = *source.slices[place];
            FGFrameContent content;
            require(content.setDimensionIndexValues(number, 0));
            require(content.setDimensionIndexValues(
                static_cast<Uint32>(std::distance(used_places.begin(), used_places.find(place)) + 1), 1));
            FGPlanePosPatient position;
            require(position.setImagePositionPatient(decimal(slice.position.x), decimal(slice.position.y),
                                                     decimal(slice.position.z)));
            FGDerivationImage derivation;
            refer_to_slice(slice, source, derivation);
            OFVector<FGBase*> groups;
            for (FGBase* group : std::array<FGBase*, 3>{&content, &position, &derivation}) {
                groups.push_back(group);
            }
            require(seg.addFrame(frame.voxels().data(), number, groups));
        }
    }
}

}  // namespace

void write_dicom_segmentation(const DicomSeries& source, const MeasuredScan& measured, const fs::path& path) {
    with_context(path.string(), [&] {
        dicom::SourceHeader header(source);
        const DicomSlice& first = *header.slices.front();
        DcmSegmentation* created = nullptr;
        require(DcmSegmentation::createBinarySegmentation(
            created, static_cast<Uint16>(first.rows), static_cast<Uint16>(first.columns),
            {dicom::product, dicom::product, "none", NODULEKIT_VERSION}, {"1", "NODULES", "Lung nodules", ""}));
        const std::unique_ptr<DcmSegmentation> seg(created);
        seg->setValueCheckOnWrite(OFFalse);  // The source's values are copied as they are, flawed or not.
        const Grid& stored = measured.scan.stored_grid();
        describe_series(header, std::abs(dot(stored.step_mm(2), grid_of(first, 1).step_mm(2))), *seg);
        refer_to_instances(source, header, *seg);
        add_segments(measured.outlines, header, *seg);
        DcmFileFormat file;
        require(seg->writeDataset(*file.getDataset()));
        require(file.getDataset()->putAndInsertUint16(DCM_HighBit, 0));  // DCMTK 3.7.0 writes 1, which is invalid.
        dicom::save(file, path);
    });
}

}  // namespace nodulekit
