#include <dcmtk/dcmsr/codes/dcm.h>
#include <dcmtk/dcmsr/codes/sct.h>
#include <dcmtk/dcmsr/codes/umls.h>
#include <dcmtk/dcmsr/dsrdoc.h>

#include "imaging/dicom_source.h"
#include "nodulekit/base/text.h"
#include "nodulekit/imaging/dicom_results.h"

namespace nodulekit {
namespace {

using dicom::require;
using Code = DSRCodedEntryValue;
using Relation = DSRTypes::E_RelationshipType;

constexpr Relation contains = DSRTypes::RT_contains;
constexpr Relation context = DSRTypes::RT_hasObsContext;
constexpr Relation modifier = DSRTypes::RT_hasConceptMod;
constexpr const char* private_scheme = "99NODULEKIT";
constexpr const char* observer_uid = "2.25.196418302475120934588213067741950238417";

/// Adds items under the current one. An item's `children` are added under it.
class Content {
public:
    using Children = std::function<void()>;

    explicit Content(DSRDocumentTree& tree) : tree_(&tree) {}

    void container(const Code& name, const char* template_id, const Children& children) {
        add(
            contains, DSRTypes::VT_Container, name,
            [&](DSRContentItem& item) {
                return template_id == nullptr ? EC_Normal : item.setTemplateIdentification(template_id, "DCMR");
            },
            children);
    }
    void code(Relation relation, const Code& name, const Code& value, const Children& children = {}) {
        add(
            relation, DSRTypes::VT_Code, name, [&](DSRContentItem& item) { return item.setCodeValue(value); },
            children);
    }
    void text(Relation relation, const Code& name, const OFString& value,
              DSRTypes::E_ValueType type = DSRTypes::VT_Text) {
        add(relation, type, name, [&](DSRContentItem& item) { return item.setStringValue(value, OFFalse); }, {});
    }
    void number(const Code& name, double value, const Code& unit, const Children& children = {}) {
        add(
            contains, DSRTypes::VT_Num, name,
            [&](DSRContentItem& item) { return item.setNumericValue({std::format("{:.1f}", value).c_str(), unit}); },
            children);
    }
    void point(const Code& name, const WorldPoint& at, const OFString& frame_of_reference) {
        DSRSpatialCoordinates3DValue value(DSRTypes::GT3_Point);
        value.getGraphicDataList().addItem(static_cast<Float32>(at.x), static_cast<Float32>(at.y),
                                           static_cast<Float32>(at.z));
        require(value.setFrameOfReferenceUID(frame_of_reference, OFFalse));
        add(contains, DSRTypes::VT_SCoord3D, name,
            [&](DSRContentItem& item) { return item.setSpatialCoordinates3D(value, OFFalse); }, {});
    }
    void segment(const OFString& instance, Uint16 number) {
        DSRImageReferenceValue value(UID_SegmentationStorage, instance);
        value.getSegmentList().addItem(number);
        add(contains, DSRTypes::VT_Image, CODE_DCM_ReferencedSegment,
            [&](DSRContentItem& item) { return item.setImageReference(value); }, {});
    }

private:
    void add(Relation relation, DSRTypes::E_ValueType type, const Code& name,
             const std::function<OFCondition(DSRContentItem&)>& set_value, const Children& children) {
        require(tree_->addChildContentItem(relation, type, name));
        require(set_value(tree_->getCurrentContentItem()));
        if (children) {
            children();
        }
        tree_->goUp();
    }

    DSRDocumentTree* tree_;
};

void add_measurements(const ReportedFinding& finding, Content& content) {
    const Measurement& measured = finding.measurement;
    const Code mm("mm", "UCUM", "millimeter");
    content.number({"103339001", "SCT", "Long Axis"}, measured.long_axis_mm, mm);
    content.number({"103340004", "SCT", "Short Axis"}, measured.short_axis_mm, mm);
    content.number({"118565006", "SCT", "Volume"}, measured.volume_mm3, {"mm3", "UCUM", "cubic millimeter"});
    content.number(CODE_DCM_AttenuationCoefficient, measured.mean_hu, {"[hnsf'U]", "UCUM", "Hounsfield unit"},
                   [&] { content.code(modifier, CODE_DCM_Derivation, {"373098007", "SCT", "Mean"}); });
    content.number(CODE_DCM_CertaintyOfFinding, 100 * finding.probability, {"%", "UCUM", "Percent"});
    const OFString texture(std::string(name_of(measured.texture)).c_str());
    content.code(contains, {"type", private_scheme, "Nodule type"}, {texture, private_scheme, texture});
}

/// TID 1411, with the finding's centre as a further item.
void add_group(const DicomSeries& source, const ReportedFinding& finding, DcmItem& seg, Uint16 number,
               Content& content) {
    DcmItem* segment = nullptr;
    require(seg.findAndGetSequenceItem(DCM_SegmentSequence, segment, number - 1));
    content.container(CODE_DCM_MeasurementGroup, "1411", [&] {
        content.text(context, CODE_DCM_TrackingIdentifier, dicom::text_of(*segment, DCM_TrackingID).c_str());
        content.text(context, CODE_DCM_TrackingUniqueIdentifier, dicom::text_of(*segment, DCM_TrackingUID).c_str(),
                     DSRTypes::VT_UIDRef);
        content.code(contains, CODE_DCM_Finding, {"27925004", "SCT", "Nodule"});
        content.segment(dicom::text_of(seg, DCM_SOPInstanceUID).c_str(), number);
        content.text(contains, CODE_DCM_SourceSeriesForSegmentation, source.uid.c_str(), DSRTypes::VT_UIDRef);
        content.code(modifier, CODE_SCT_FindingSite, {"39607008", "SCT", "Lung"}, [&] {
            content.code(modifier, CODE_SCT_Laterality,
                         finding.in_left_lung ? Code("7771000", "SCT", "Left") : Code("24028007", "SCT", "Right"));
        });
        add_measurements(finding, content);
        content.point(CODE_DCM_Center, finding.centre, dicom::text_of(seg, DCM_FrameOfReferenceUID).c_str());
    });
}

void add_content(const DicomSeries& source, const ScanResult& result, DcmItem& seg, DSRDocumentTree& tree) {
    tree.addContentItem(DSRTypes::RT_isRoot, DSRTypes::VT_Container);
    require(tree.getCurrentContentItem().setConceptName(CODE_DCM_ImagingMeasurementReport));
    require(tree.getCurrentContentItem().setTemplateIdentification("1500", "DCMR"));
    Content content(tree);
    content.code(modifier, CODE_DCM_LanguageOfContentItemAndDescendants, {"en", "RFC5646", "English"});
    content.code(context, CODE_DCM_ObserverType, CODE_DCM_Device);
    content.text(context, CODE_DCM_DeviceObserverUID, observer_uid, DSRTypes::VT_UIDRef);
    content.text(context, CODE_DCM_DeviceObserverName, dicom::product);
    content.code(modifier, CODE_DCM_ProcedureReported, {"25045-6", "LN", "CT unspecified body region"});
    if (!result.over_threshold().empty()) {
        content.container(CODE_DCM_ImagingMeasurements, nullptr, [&] {
            Uint16 number = 0;
            for (const ReportedFinding& finding : result.over_threshold()) {
                add_group(source, finding, seg, ++number, content);
            }
        });
    }
    content.container(CODE_UMLS_QualitativeEvaluations, nullptr, [&] {
        const std::string summary = std::format("{} at probability {:.2f} or more. For research; not a medical device.",
                                                counted(result.over_threshold().size(), "finding"), result.threshold);
        content.text(contains, CODE_DCM_Comment, summary.c_str());
        for (const std::string& caution : result.cautions) {
            content.text(contains, CODE_DCM_Comment, caution.c_str());
        }
    });
}

}  // namespace

void write_dicom_report(const DicomSeries& source, const ScanResult& result, const fs::path& segmentation,
                        const fs::path& path) {
    with_context(path.string(), [&] {
        dicom::SourceHeader header(source);
        DSRDocument document(DSRTypes::DT_Comprehensive3DSR);
        require(document.readStudyData(header.data()));
        require(document.setSeriesNumber("9002"));
        require(document.setSeriesDescription("Lung nodule measurements, for research only"));
        require(document.setManufacturer(dicom::product));
        require(document.setSoftwareVersions(NODULEKIT_VERSION));
        DSRSOPInstanceReferenceList& evidence = document.getCurrentRequestedProcedureEvidence();
        for (const DicomSlice* slice : header.slices) {
            require(evidence.addItem(header.text(DCM_StudyInstanceUID), source.uid.c_str(),
                                     header.text(DCM_SOPClassUID), slice->uid.c_str(), OFFalse));
        }
        DcmFileFormat seg;
        if (!result.over_threshold().empty()) {
            require(dicom::load(segmentation, seg));
            require(evidence.addItem(*seg.getDataset(), OFFalse));
            require(document.getCodingSchemeIdentification().addItem(private_scheme));
            require(document.getCodingSchemeIdentification().setCodingSchemeResponsibleOrganization(dicom::product));
        }
        add_content(source, result, *seg.getDataset(), document.getTree());
        require(document.completeDocument());
        DcmFileFormat file;
        require(document.write(*file.getDataset()));
        // DCMTK's own UIDs would hold this machine's id.
        for (const DcmTagKey& tag : {DCM_SeriesInstanceUID, DCM_SOPInstanceUID}) {
            require(file.getDataset()->putAndInsertOFStringArray(tag, dicom::new_uid()));
        }
        dicom::save(file, path);
    });
}

}  // namespace nodulekit
