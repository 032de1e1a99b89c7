#include <bit>
#include <cstring>

#include "inputs/reading.h"

namespace nodulekit::test {
namespace {

template <class T>
std::string bytes_of(const CtVolume& volume, const std::function<T(std::int16_t)>& store) {
    std::vector<T> values;
    std::ranges::transform(volume.voxels(), std::back_inserter(values), store);
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string meta_header(const std::string& size, const std::string& type) {
    return std::format(
        "ObjectType = Image\nNDims = 3\nTransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = -20.5 31.25 -100\n"
        "ElementSpacing = 0.75 0.625 2.5\nDimSize = {}\nElementType = {}\nElementDataFile = a.raw\n",
        size, type);
}

/// `speckle` as float NIfTI, written by the standard's byte offsets, so that it does not depend on ITK's idea of RAS.
std::string nifti_by_hand(const std::function<float(std::int16_t)>& store) {
    std::string file(352, '\0');
    const auto put = [&](std::size_t offset, const auto& values) {
        std::memcpy(&file[offset], values.data(), sizeof(values));
    };
    put(0, std::array{348});
    put(40, std::array<std::int16_t, 8>{3, 48, 40, 12, 1, 1, 1, 1});
    put(70, std::array<std::int16_t, 2>{16, 32});
    put(76, std::array<float, 11>{1, 0.75, 0.625, 2.5, 0, 0, 0, 0, 352, 2, -10});
    put(254, std::array<std::int16_t, 1>{1});
    put(280, std::array<float, 12>{-0.75, 0, 0, 20.5, 0, -0.625, 0, -31.25, 0, 0, 2.5, -100});
    file.replace(344, 3, "n+1");
    return file + bytes_of<float>(speckle(), store);
}

}  // namespace

TEST(ImageFile, EveryFormatAndStorageOrder) {
    const Scratch folder;
    for (const char* name : {"a.mhd", "b.mha", "c.nii", "d é.nii.gz", "e.nrrd"}) {
        for (const auto& [axes, flipped] :
             {std::pair<Index, Index>{{0, 1, 2}, {}}, {{0, 1, 2}, {1, 1, 0}}, {{2, 0, 1}, {0, 1, 0}}}) {
            SCOPED_TRACE(name);
            write_image_file(stored_as(speckle(), axes, flipped), folder / name);
            expect_reads_as(folder / name, speckle());
        }
    }
    EXPECT_EQ(read_only_scan(folder / "d é.nii.gz").id, "d é");
}

TEST(ImageFile, NiftiIsRasAndScaled) {
    const Scratch folder;
    expect_reads_as(
        folder.file("a.nii", nifti_by_hand([](std::int16_t hu) { return static_cast<float>(hu + 10) / 2; })),
        speckle());
}

TEST(ImageFile, ATiltedNiftiKeepsItsShear) {
    const Scratch folder;
    std::string file = nifti_by_hand([](std::int16_t hu) { return hu; });
    constexpr float lean_mm = 0.5;
    file[252] = 1;  // A qform too, as converters write.
    std::memcpy(&file[304], &lean_mm, sizeof(lean_mm));
    const CtVolume tilted = read_image_file(folder.file("a.nii", file));
    EXPECT_LT(length(tilted.grid().to_world(Index{0, 0, 10}) - WorldPoint{-20.5, 26.25, -75}), 1e-4);
    EXPECT_THAT(error_of([&] { write_image_file(tilted, folder / "b.nii"); }), HasSubstr("sheared"));
}

TEST(ImageFile, FloatVoxelsWithPadding) {
    const Scratch folder;
    std::ignore = folder.file(
        "a.raw", bytes_of<double>(speckle(), [](std::int16_t hu) { return hu == air_hu ? -3024 : hu - 0.2; }));
    expect_reads_as(folder.file("a.mhd", meta_header("48 40 12", "MET_DOUBLE")), speckle());
}

TEST(ImageFile, AMetaImageOfSeveralSlabsInAnyLayout) {
    const Scratch folder;
    CtVolume scan(speckle().grid().region({{}, {300, 290, 11}}));
    std::ranges::generate(scan.voxels(), [i = 0]() mutable { return static_cast<std::int16_t>(i++ % 1999 - 1000); });
    const std::string ints = bytes_of<std::int32_t>(scan, std::identity{});
    const std::string swapped =
        bytes_of<std::uint16_t>(scan, [](std::int16_t hu) { return std::rotl(static_cast<std::uint16_t>(hu), 8); });
    std::string digits;
    std::ranges::for_each(scan.voxels(), [&](std::int16_t hu) { digits += std::to_string(hu) + " "; });
    for (const auto& [type, bytes] : {std::pair<std::string, std::string>{"MET_INT", ints},
                                      {"MET_INT", ints + "more"},
                                      {"MET_INT\nHeaderSize = 5", "skip!" + ints},
                                      {"MET_INT\nHeaderSize = -1", "skip!" + ints},
                                      {"MET_SHORT\nBinaryDataByteOrderMSB = True", swapped},
                                      {"MET_SHORT\nBinaryData = False", digits}}) {
        SCOPED_TRACE(type);
        std::ignore = folder.file("a.raw", bytes);
        expect_reads_as(folder.file("a.mhd", meta_header("300 290 11", type)), scan);
    }
    write_image_file(scan, folder / "b.mha");
    expect_reads_as(folder / "b.mha", scan);
    fs::resize_file(folder / "b.mha", fs::file_size(folder / "b.mha") - 2);
    EXPECT_THAT(refusal_of(folder / "b.mha"), HasSubstr("cut short"));
}

TEST(ImageFile, NanIsRefused) {
    const Scratch folder;
    const auto with_nan = [](std::int16_t hu) { return hu == 0 ? std::nanf("") : static_cast<float>(hu); };
    EXPECT_THAT(refusal_of(folder.file("a.nii", nifti_by_hand(with_nan))), HasSubstr("a.nii: holds NaN"));
    std::ignore = folder.file("a.raw", bytes_of<float>(speckle(), with_nan));
    EXPECT_THAT(refusal_of(folder.file("a.mhd", meta_header("48 40 12", "MET_FLOAT"))), HasSubstr("a.mhd: holds NaN"));
}

TEST(ImageFile, MissingShortAndEnormousVoxelsAreRefused) {
    const Scratch folder;
    EXPECT_THAT(refusal_of(folder.file("a.mhd", meta_header("48 40 12", "MET_SHORT"))), HasSubstr("a.raw is missing"));
    std::ignore = folder.file("a.raw", "too short");
    EXPECT_THAT(refusal_of(folder / "a.mhd"), HasSubstr("a.raw is cut short"));
    EXPECT_THAT(refusal_of(folder.file("a.mhd", meta_header("9000 9000 9000", "MET_SHORT"))),
                HasSubstr("over the limit"));
    for (const std::string name : {"b.mha", "c.nii", "d.nii.gz", "e.nrrd"}) {
        write_image_file(speckle(), folder / name);
        fs::resize_file(folder / name, fs::file_size(folder / name) - 100);
        EXPECT_THAT(refusal_of(folder / name), AllOf(HasSubstr(name), HasSubstr("cut short")));
        EXPECT_THAT(refusal_of(folder.file(name, "not an image\n")), HasSubstr(name + ": "));
    }
}

TEST(ImageFile, ARealCropLiesWhereLuna16PutsItsNodule) {
    if (real_data().empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const Scan crop = read_only_scan(real_data() / "nodules/image/LIDC-IDRI-0001_R_1.nii.gz");
    const Scan whole = read_only_scan(real_data() / "scans/LIDC-IDRI-0001");
    EXPECT_GT(crop.hu.at({56.2, 86.3, -115.9}, air_hu), -100);
    crop.hu.grid().box().for_each(
        [&](const Index& i) { ASSERT_EQ(crop.hu[i], whole.hu.at(crop.hu.grid().to_world(i), 9999)); });
}

}  // namespace nodulekit::test
