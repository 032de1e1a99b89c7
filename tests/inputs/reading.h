#pragma once

#include "nodulekit/base/random.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/pipeline/sources.h"
#include "support/dicom_writer.h"

/// Detection sees only the aligned volume, so a form that reads to the same voxels in the same places gives the same
/// findings. These tests hold the readers to that, exactly, on small volumes.
namespace nodulekit::test {

/// Random HU, with air outside the inscribed circle, on a grid with nothing square about it.
inline CtVolume speckle() {
    Random random{5};
    CtVolume volume(Grid::aligned({48, 40, 12}, {-20.5, 31.25, -100}, {0.75, 0.625, 2.5}));
    volume.grid().box().for_each([&](const Index& i) {
        const bool outside = std::hypot(2.0 * i.x / 48 - 1, 2.0 * i.y / 40 - 1) > 1;
        volume[i] = static_cast<std::int16_t>(outside ? air_hu : 2 * static_cast<int>(random.below(1000)) - 1000);
    });
    return volume;
}

inline Scan read_only_scan(const fs::path& input) {
    const Sources sources = find_sources(std::array{input}, {}, Xml::ignored);
    if (!sources.failures.empty()) {
        throw Error("{}", sources.failures.front().reason);
    }
    EXPECT_THAT(sources.scans, SizeIs(1));
    const ScanSource& source = sources.scans.at(0);
    Scan scan = source.dicom ? read_dicom(*source.dicom) : Scan{source.id, read_image_file(source.path)};
    scan.hu = align_to_patient(std::move(scan.hu));
    return scan;
}

inline void expect_reads_as(const fs::path& input, const CtVolume& expected) {
    const Scan scan = read_only_scan(input);
    ASSERT_EQ(scan.hu.size(), expected.size());
    for (const Index& corner : {Index{}, expected.size()}) {
        EXPECT_LT(length(scan.hu.grid().to_world(corner) - expected.grid().to_world(corner)), 0.1);
    }
    EXPECT_TRUE(std::ranges::equal(scan.hu.voxels(), expected.voxels()));
    EXPECT_THAT(scan.cautions, IsEmpty());
}

inline std::string refusal_of(const fs::path& input) {
    return error_of([&] { read_only_scan(input); });
}

}  // namespace nodulekit::test
