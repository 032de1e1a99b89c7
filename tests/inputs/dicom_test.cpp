#include "inputs/reading.h"

namespace nodulekit::test {
namespace {

void expect_same_when(const std::function<void(int, SliceFile&)>& vary) {
    const Scratch folder;
    write_series(speckle(), folder / "scan", vary);
    expect_reads_as(folder / "scan", speckle());
}

constexpr WorldPoint ball_centre{3, -2, 1};

CtVolume ball_on(const Grid& grid) {
    CtVolume volume(grid);
    grid.box().for_each([&](const Index& i) {
        volume[i] = static_cast<std::int16_t>(
            -1000 + 1000 * std::clamp(0.5 + (9 - length(grid.to_world(i) - ball_centre)) / 3, 0.0, 1.0));
    });
    return volume;
}

/// By its centre of mass, and its spread along each axis.
void expect_the_ball(const CtVolume& volume) {
    double mass = 0;
    Vector first;
    Vector second;
    volume.grid().box().for_each([&](const Index& i) {
        const double weight = std::max(0, volume[i] + 1000);
        const Vector p = volume.grid().to_world(i) - ball_centre;
        mass += weight;
        first = first + p * weight;
        second = second + Vector{p.x * p.x, p.y * p.y, p.z * p.z} * weight;
    });
    EXPECT_LT(length(first) / mass, 0.15);
    for (int axis = 0; axis < 3; ++axis) {
        // Interpolating across a gap of 3 mm widens it by 0.27 mm.
        EXPECT_NEAR(std::sqrt(5 * second[axis] / mass), 9.2, 0.3) << "the radius along axis " << axis;
    }
}

}  // namespace

TEST(Dicom, EveryTransferSyntax) {
    for (const Syntax syntax : {Syntax::explicit_little, Syntax::implicit_little, Syntax::big_endian, Syntax::rle,
                                Syntax::jpeg_lossless, Syntax::jpeg_ls, Syntax::jpeg_2000}) {
        for (const double intercept : {-1024, 0}) {
            SCOPED_TRACE(std::format("syntax {}, intercept {}", static_cast<int>(syntax), intercept));
            expect_same_when(
                [&](int /*z*/, SliceFile& slice) { slice = {slice.name, slice.series, syntax, 1, intercept}; });
        }
    }
}

TEST(Dicom, EnhancedMultiFrame) {
    const Scratch folder;
    write_multi_frame(speckle(), folder / "volume");
    expect_reads_as(folder / "volume", speckle());
}

TEST(Dicom, ProneFeetFirstCoronalAndSagittal) {
    for (const auto& [axes, flipped] : {std::pair<Index, Index>{{0, 1, 2}, {1, 1, 0}},
                                        {{0, 1, 2}, {1, 0, 1}},
                                        {{0, 2, 1}, {0, 1, 0}},
                                        {{1, 2, 0}, {0, 1, 1}}}) {
        const Scratch folder;
        write_series(stored_as(speckle(), axes, flipped), folder / "scan");
        expect_reads_as(folder / "scan", speckle());
    }
}

TEST(Dicom, NamesNumbersAndFoldersDoNotMatter) {
    expect_same_when([](int z, SliceFile& slice) {
        slice.name = std::format("Müller é {}/IM {}", z % 3, z * 7 % 12);
        slice.tags["InstanceNumber"] = std::to_string(z * 5 % 12);
    });
}

TEST(Dicom, PaddingIsAirWhateverItsTagSays) {
    for (const int padding : {-2000, -2048, -3024}) {
        for (const std::string tag : {"", "-2000", "63536", "1024"}) {
            for (const bool is_signed : {true, false}) {
                expect_same_when([&](int /*z*/, SliceFile& slice) {
                    slice.padding = padding;
                    slice.is_signed = is_signed;
                    if (!tag.empty()) {
                        slice.tags = {{"PixelPaddingValue", tag}, {"BitsStored", is_signed ? "13" : "12"}};
                    }
                });
            }
        }
    }
}

TEST(Dicom, RescalingVariesBySlice) {
    expect_same_when([](int z, SliceFile& slice) {
        slice.slope = std::array{0.125, 1.0, 2.0}.at(static_cast<std::size_t>(z % 3));
        slice.intercept = -1024 - 100 * z;
        slice.is_signed = z % 2 == 0;
    });
}

TEST(Dicom, WhatIsNoSliceIsSkipped) {
    const Scratch folder;
    write_series(speckle(), folder / "scan");
    const std::vector<std::map<std::string, std::string>> strays{{{"ImageType", R"(ORIGINAL\PRIMARY\LOCALIZER)"}},
                                                                 {{"ImageOrientationPatient", R"(1\0\0\0\0\-1)"}},
                                                                 {{"Modality", "DX"}},
                                                                 {{"Modality", "SEG"}},
                                                                 {{"Modality", "MR"}},
                                                                 {{"ImagePositionPatient", ""}},
                                                                 {{"Modality", "SR"}, {"Rows", ""}},
                                                                 {{"FileSetID", "DISC"},
                                                                  {"SOPClassUID", "1.2.840.10008.1.3.10"},
                                                                  {"Modality", ""},
                                                                  {"SeriesInstanceUID", ""},
                                                                  {"Rows", ""}}};
    write_series(stored_as(speckle(), {0, 1, 2}, {1, 0, 0}), folder / "scan", [&](int z, SliceFile& slice) {
        slice.name = std::format("stray{}", z);
        slice.skip = z >= std::ssize(strays);
        slice.tags = strays[static_cast<std::size_t>(z) % strays.size()];
    });
    std::ignore = folder.file("scan/notes.txt", "hello");
    std::ignore = folder.file("scan/._0.dcm", "a Mac's resource fork");
    expect_reads_as(folder / "scan", speckle());
}

TEST(Dicom, ACopyIsDroppedAndAConflictNamed) {
    const Scratch folder;
    write_series(speckle(), folder / "scan");
    fs::copy(folder / "scan/4.dcm", folder / "scan/4 (copy).dcm");
    expect_reads_as(folder / "scan", speckle());

    CtVolume other = speckle();
    ++other[{20, 20, 5}];
    write_series(other, folder / "scan",
                 [](int z, SliceFile& slice) { slice.name = "other.dcm", slice.skip = z != 5; });
    EXPECT_THAT(refusal_of(folder / "scan"),
                AllOf(HasSubstr("other.dcm"), HasSubstr("5.dcm"), HasSubstr("other pixels")));
}

TEST(Dicom, RoundedPositionsSayNothing) {
    expect_same_when([](int z, SliceFile& slice) {
        slice.tags["ImagePositionPatient"] =
            std::format(R"(-20.5\31.25\{})", -100 + 2.5 * z + (z % 2 == 0 ? 0.03 : -0.04));
    });
}

TEST(Dicom, ABallStaysABallInPlace) {
    const auto check = [](const Grid::Steps& steps, int slices, const std::function<bool(int)>& kept) {
        const Scratch folder;
        write_series(ball_on(Grid::centred({50, 64, slices}, {}, steps)), folder / "scan",
                     [&](int z, SliceFile& slice) { slice.skip = !kept(z); });
        expect_the_ball(read_only_scan(folder / "scan").hu);
    };
    const Vector x{0.8, 0, 0};
    const Vector y{0, 0.6, 0};
    check({x, y, {0, 0, 1.25}}, 32, [](int z) { return z != 17; });
    check({x, y, {0, 0, 0.5}}, 80, [](int z) { return z < 40 ? z % 2 == 0 : z % 5 == 0; });
    check({x, y, {0, 0, 0.25}}, 160, [](int z) { return z % 7 == 0 || z % 7 == 2; });
    check({x, rotated(y, {1, 0, 0}, 0.35), {0, 0, 1.5}}, 32, [](int /*z*/) { return true; });
    check({x, rotated(y, {1, 0, 0}, -0.2), {0, 0, 1.5}}, 32, [](int z) { return z != 15; });
}

TEST(Dicom, ALargeGapIsRefused) {
    const Scratch folder;
    write_series(speckle(), folder / "scan", [](int z, SliceFile& slice) { slice.skip = z >= 4 && z < 8; });
    EXPECT_THAT(refusal_of(folder / "scan"), HasSubstr("3.dcm: a gap of 12.5 mm follows, up to 8.dcm"));
}

TEST(Dicom, ADamagedSliceIsNamedWhereverItIsCut) {
    for (const Syntax syntax : {Syntax::explicit_little, Syntax::jpeg_ls}) {
        const Scratch folder;
        write_series(speckle(), folder / "scan", [&](int /*z*/, SliceFile& slice) { slice.syntax = syntax; });
        const std::string whole = contents(folder / "scan/11.dcm");  // The last, so that no gap gives it away.
        for (std::size_t size = 0; size + 8 < whole.size(); size += size < 1000 ? 2 : 501) {
            std::ignore = folder.file("scan/11.dcm", whole.substr(0, size));
            ASSERT_THAT(refusal_of(folder / "scan"), HasSubstr("11.dcm")) << "cut at " << size;
        }
    }
}

TEST(Dicom, MrASingleSliceAndAnEnormousClaimAreRefused) {
    const Scratch folder;
    write_series(speckle(), folder / "mr", [](int /*z*/, SliceFile& slice) { slice.tags["Modality"] = "MR"; });
    EXPECT_THAT(refusal_of(folder / "mr"), HasSubstr("MR, not CT"));
    write_series(speckle(), folder / "ct");
    EXPECT_THAT(refusal_of(folder / "ct/3.dcm"), HasSubstr("single slice"));
    write_series(speckle(), folder / "huge",
                 [](int /*z*/, SliceFile& slice) { slice.tags = {{"Rows", "60000"}, {"Columns", "60000"}}; });
    EXPECT_THAT(refusal_of(folder / "huge"), HasSubstr("over the limit"));
}

}  // namespace nodulekit::test
