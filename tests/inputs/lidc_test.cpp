#include <numeric>

#include "inputs/reading.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/data/measurement.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/imaging/lidc_xml.h"
#include "nodulekit/pipeline/preprocess.h"
#include "nodulekit/pipeline/sources.h"

namespace nodulekit::test {
namespace {

lidc::Contour square(int first, int last, bool is_hole = false) {
    lidc::Contour contour{"", 4, is_hole, {}};
    for (int side = 0; side < 4; ++side) {
        for (int i = 0; i < last - first; ++i) {
            const std::array<lidc::Pixel, 4> sides{
                {{first + i, first}, {last, first + i}, {last - i, last}, {first, last - i}}};
            contour.edge.push_back(sides.at(static_cast<std::size_t>(side)));
        }
    }
    return contour;
}

lidc::SliceGeometry geometry_at(const WorldPoint& origin, const Vector& spacing_mm) {
    return {[=](const lidc::Contour& contour) { return WorldPoint{origin.x, origin.y, contour.z_mm}; },
            {spacing_mm.x, 0, 0},
            {0, spacing_mm.y, 0},
            spacing_mm.z};
}

/// From "(1, 2, 3)" or "[1. 2. 3.]".
Vector triple_in(std::string_view cell) {
    Vector triple;
    int axis = 0;
    for (std::string_view part : split(cell.substr(1, cell.size() - 2), cell.starts_with('(') ? ',' : ' ')) {
        if (!trim(part).empty()) {
            triple[axis++] = parse_number(trim(part)).value_or(0);
        }
    }
    return triple;
}

}  // namespace

TEST(LidcMasks, HoldWhatHalfOfTheReadersEnclosed) {
    const lidc::Reading reading{"",
                                {{0, true, {square(10, 20), square(14, 16, true)}, {{"malignancy", 4}}},
                                 {1, true, {square(14, 16, true), square(11, 19)}},
                                 {2, true, {square(12, 18)}}}};
    const std::vector<DrawnNodule> drawn =
        lidc::drawings(reading, geometry_at({}, {1, 1, 2}), Grid::aligned({40, 40, 5}, {}, {1, 1, 2}));
    ASSERT_THAT(drawn, SizeIs(1));
    EXPECT_EQ(drawn[0].mask.grid(), Grid::aligned({7, 7, 1}, {12, 12, 4}, {1, 1, 2}));
    EXPECT_EQ(std::ranges::count(drawn[0].mask.voxels(), 1), 7 * 7 - 3 * 3);
    EXPECT_THAT(drawn[0].ratings, ElementsAre(Ratings{{"malignancy", 4}}, IsEmpty(), IsEmpty()));
}

TEST(LidcMasks, JoinLuna16sLabelsAndSurviveStorage) {
    if (real_data().empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const Scratch folder;
    const fs::path download = real_data() / "scans/LIDC-IDRI-0001";
    const std::string id = "1.3.6.1.4.1.14519.5.2.1.6279.6001.179049373636438705059720603192";
    fs::create_directories(folder / "luna");
    write_image_file(
        read_dicom(find_sources(std::array{download}, {}, Xml::ignored).scans.at(0).dicom.value_or(DicomSeries{})).hu,
        folder / "luna" / (id + ".mhd"));
    fs::copy_file(find_sources(std::array{download}, {}, Xml::wanted).xml_files.at(0), folder / "luna/reads.xml");
    preprocess({.inputs = {download}, .out = folder / "from_dicom"});
    preprocess({.inputs = {folder / "luna"},
                .out = folder / "from_luna",
                .annotations = real_data() / "luna16/annotations.csv"});

    const Case dicom = load_case(folder / "from_dicom" / (id + ".safetensors"));
    const Case luna = load_case(folder / "from_luna" / (id + ".safetensors"));
    ASSERT_THAT(luna.drawings, SizeIs(1));
    EXPECT_EQ(dice(dicom.drawings.at(0).mask, luna.drawings[0].mask), 1);
    EXPECT_THAT(luna.drawings[0].ratings,
                AllOf(SizeIs(4), testing::Each(testing::Contains(testing::Pair("malignancy", testing::Ge(4))))));
    const Measurement size = measure(luna.hu, {crop(luna.drawings[0].mask, luna.drawings[0].mask.grid().box())});
    EXPECT_NEAR(diameter_of_volume(size.volume_mm3), 23.35, 1.5);
    EXPECT_GT(size.mean_hu, -250);
    const Volume<float> shares =
        nodule_shares(luna, {luna.labels.value_or(Labels{}).nodules, {}},
                      luna.hu.grid().region(luna.hu.grid().box_around(luna.drawings[0].nodule.centre, 30)));
    EXPECT_NEAR(std::reduce(shares.voxels().begin(), shares.voxels().end(), 0.0) * shares.grid().voxel_volume_mm3(),
                size.volume_mm3, 5);
    EXPECT_THAT(read_annotations(folder / "from_dicom/labels/annotations.csv").at(id), SizeIs(1));
    EXPECT_THAT(contents(folder / "from_dicom/labels/ratings.csv"), HasSubstr("texture,malignancy\n" + id));

    const fs::path own_table = folder.file("taken/labels/annotations.csv", "mine");
    EXPECT_THAT(error_of([&] { preprocess({.inputs = {download}, .out = folder / "taken"}); }), HasSubstr("--force"));
    EXPECT_EQ(contents(own_table), "mine");
}

TEST(LidcXml, AllFilesGiveLuna16sNodules) {
    if (real_data().empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const Scratch folder;
    ASSERT_EQ(
        shell(std::format("tar -xf '{}' -C '{}'", (real_data() / "lidc/xml.tar.xz").string(), (folder / "").string()))
            .status,
        0);
    BySeries<lidc::Reading> readings;
    int files = 0;
    for (const fs::path& file : list_files(folder / "")) {
        files += file.extension() == ".xml" ? 1 : 0;
        if (std::optional<lidc::Reading> reading = file.extension() == ".xml" ? lidc::read_xml(file) : std::nullopt) {
            lidc::keep_fuller(std::move(*reading), readings);
        }
    }
    EXPECT_EQ(files, 1318);
    EXPECT_THAT(readings, SizeIs(1018));

    BySeries<lidc::SliceGeometry> geometries;
    read_table(real_data() / "lidc/scan_geometry.csv", {{"seriesuid"}, {"origin"}, {"img_spacing"}, {"direction"}},
               [&](const TableRow& row) {
                   const Vector spacing = triple_in(row.text(2));
                   const Vector signs = triple_in(row.text(3));
                   geometries[std::string(row.text(0))] = geometry_at(
                       WorldPoint{} + triple_in(row.text(1)), {spacing.x * signs.x, spacing.y * signs.y, spacing.z});
               });
    BySeries<std::vector<Nodule>> official = read_annotations(real_data() / "luna16/annotations.csv");
    int matched = 0;
    int added = 0;
    for (const std::string& series : read_series_list(real_data() / "luna16/seriesuids.csv")) {
        std::vector<Nodule> ours = lidc::consensus(readings.at(series), geometries.at(series), 3).nodules;
        for (const Nodule& nodule : official[series]) {
            if (const auto same =
                    std::ranges::find_if(ours, [&](const Nodule& own) { return nodule.contains(own.centre); });
                same != ours.end()) {
                ours.erase(same);
                ++matched;
            }
        }
        added += static_cast<int>(ours.size());
    }
    std::cout << std::format("{} of LUNA16's 1186 nodules matched, and {} added\n", matched, added);
    EXPECT_GE(matched, 0.98 * 1186);
    EXPECT_LE(added, 0.02 * 1186);
}

}  // namespace nodulekit::test
