// What the cluster preset builds instead of the imaging module: it works on prepared cases alone.

#include "nodulekit/base/error.h"
#include "nodulekit/imaging/dicom.h"
#include "nodulekit/imaging/dicom_results.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/imaging/lidc_xml.h"
#include "nodulekit/imaging/picture.h"
#include "nodulekit/imaging/raster_file.h"

namespace nodulekit {
namespace {

[[noreturn]] void refuse(const fs::path& path) {
    throw Error("{}: this build handles prepared cases only; run `nodulekit preprocess` with the full build",
                path.string());
}

}  // namespace

DicomIndex index_dicom(std::span<const fs::path> files) {
    if (!files.empty()) {
        return {{},
                {{files.front().parent_path(),
                  files.front().string() + ": is no prepared case, and this build reads nothing else"}}};
    }
    return {};
}

Scan read_dicom(const DicomSeries& series) { refuse(series.folder); }

std::optional<lidc::Reading> lidc::read_xml(const fs::path& /*path*/) { return std::nullopt; }

bool has_image_formats() { return false; }

CtVolume read_image_file(const fs::path& path) { refuse(path); }

void write_image_file(const CtVolume& /*volume*/, const fs::path& path) { refuse(path); }

std::string jpeg_uri(const Volume<float>& /*hu*/, const GreyScale& /*scale*/) {
    throw Error("this build draws no pictures");
}
void draw_findings(const Case& /*scan*/, std::span<const ReportedFinding> /*findings*/, const fs::path& path) {
    refuse(path);
}
void write_dicom_segmentation(const DicomSeries& /*source*/, const MeasuredScan& /*measured*/, const fs::path& path) {
    refuse(path);
}
void write_dicom_report(const DicomSeries& /*source*/, const ScanResult& /*result*/, const fs::path& /*segmentation*/,
                        const fs::path& path) {
    refuse(path);
}

Raster read_raster(const fs::path& path, Levels /*levels*/) { refuse(path); }
void write_png(const Raster& /*picture*/, const fs::path& path) { refuse(path); }
Raster resized(const Raster& /*picture*/, int /*width*/, int /*height*/) { throw Error("this build has no pictures"); }

void draw_lungs(const Case& /*scan*/, const fs::path& path) { refuse(path); }

}  // namespace nodulekit
