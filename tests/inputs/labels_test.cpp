#include "inputs/reading.h"
#include "nodulekit/pipeline/crops.h"
#include "nodulekit/pipeline/phantoms.h"
#include "pipeline/donors.h"
#include "pipeline/labelling.h"
#include "support/lidc_samples.h"

namespace nodulekit::test {
namespace {

Labels labels_in(const fs::path& folder) {
    const PreprocessOptions options{{folder}, {}};
    const Sources sources = find_sources(options.inputs, {}, Xml::wanted);
    const ScanSource& source = sources.scans.at(0);
    const std::optional<Labels> labels =
        LabelBook(options, sources).labels_for(source, read_dicom(source.dicom.value_or(DicomSeries{})).hu.grid());
    EXPECT_TRUE(labels.has_value());
    return labels.value_or(Labels{});
}

}  // namespace

TEST(LidcXml, IsMergedOnceAndPlacedByUid) {
    const Scratch folder;
    write_series(speckle(), folder / "scan");
    std::ignore = folder.file("scan/radiograph.xml", "<IdriReadMessage/>");
    std::ignore = folder.file("scan/empty.xml", lidc_xml(0));
    EXPECT_THAT(labels_in(folder / "scan").nodules, IsEmpty());

    std::ignore = folder.file("scan/a.xml", lidc_xml());
    std::ignore = folder.file("scan/b.xml", lidc_xml());
    const Labels labels = labels_in(folder / "scan");
    ASSERT_THAT(labels.nodules, SizeIs(1));
    EXPECT_THAT(labels.excluded, SizeIs(1));
    EXPECT_LT(length(labels.nodules[0].centre - speckle().grid().to_world(Index{14, 24, 4})), 1e-6);
    EXPECT_NEAR(labels.nodules[0].diameter_mm, 5.23, 0.01) << "a ball of 6 x 5 x 2.5 mm";
}

TEST(LidcXml, GivesLuna16sNodulesOnARealScan) {
    if (real_data().empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const std::vector<Nodule> ours = labels_in(real_data() / "scans/LIDC-IDRI-0003").nodules;
    const auto official = read_annotations(real_data() / "luna16/annotations.csv");
    ASSERT_THAT(ours, SizeIs(3));
    for (const Nodule& nodule : official.at("1.3.6.1.4.1.14519.5.2.1.6279.6001.170706757615202213033480003264")) {
        const Nodule nearest =
            std::ranges::min(ours, {}, [&](const Nodule& n) { return length(n.centre - nodule.centre); });
        EXPECT_LT(length(nearest.centre - nodule.centre), 1.5);
        EXPECT_NEAR(nearest.diameter_mm, nodule.diameter_mm, 1.5);
    }
}

TEST(Labels, InAnotherConventionAreRefusedWithTheLikelyCause) {
    const Case scan = phantom_case(small_phantom());
    const auto refusal_when = [&](const std::function<WorldPoint(const WorldPoint&)>& convert) {
        Labels labels = scan.labels.value_or(Labels{});
        std::ranges::for_each(labels.nodules, [&](Nodule& nodule) { nodule.centre = convert(nodule.centre); });
        return error_of([&] { check_labels(scan, labels); });
    };
    EXPECT_THAT(refusal_when([](const WorldPoint& p) { return p; }), HasSubstr("nothing was thrown"));
    EXPECT_THAT(refusal_when([](const WorldPoint& p) { return WorldPoint{-p.x, -p.y, p.z}; }), HasSubstr("fit as RAS"));
    EXPECT_THAT(
        refusal_when([&](const WorldPoint& p) { return WorldPoint{} + (scan.hu.grid().to_voxel(p) - VoxelPoint{}); }),
        HasSubstr("voxel indices"));
}

TEST(Donors, NeverComeFromAHeldOutPatient) {
    const Scratch folder;
    CtVolume mask(speckle().grid(), 0);
    mask[{24, 20, 6}] = 1;
    write_image_file(speckle(), folder / "crops/image/a.nii");
    write_image_file(mask, folder / "crops/mask/a.nii");
    std::ignore = folder.file("crops/index.csv",
                              "file,seriesuid,patient_id,luna_subset\n"
                              "a.nii,kept,A,1\na.nii,validated,B,1\na.nii,same-patient,B,2\na.nii,in-8,C,8\na.nii,also-"
                              "C,C,3\na.nii,tested,D,1\n");
    pack_crops(read_crops(folder / "crops"), folder / "crops.safetensors");
    const Case validated{"validated", 1, {}, {}};
    const Case tested{"another scan of D", patient_group_of("D"), {}, {}};
    for (const char* source : {"crops", "crops.safetensors"}) {
        Config config(
            {{"transplant.donors", (folder / source).string()}, {"transplant.held_out_subsets", std::vector{8.0}}});
        EXPECT_THAT(gather_donors(DonorSettings(config), {{}, {&validated}, {&tested}}),
                    ElementsAre(testing::Field(&Donor::series, "kept")));
    }
}

}  // namespace nodulekit::test
