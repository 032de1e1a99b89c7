#include "nodulekit/imaging/raster_file.h"

#include <dcmtk/dcmimgle/dcmimage.h>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "imaging/dcmtk.h"
#include "nodulekit/base/error.h"

namespace nodulekit {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{512} << 20;
constexpr std::size_t dicom_preamble_bytes = 128;

/// In the picture's own memory. OpenCV has no constant matrix.
cv::Mat view_of(const Raster& picture) {
    return {picture.height, picture.width, CV_8UC3, const_cast<std::uint8_t*>(picture.bytes.data())};
}

Raster from_dicom(const fs::path& path, Levels levels) {
    DcmFileFormat file;
    dicom::load_whole(path, file);
    DicomImage image(&file, file.getDataset()->getOriginalXfer());
    if (image.getStatus() != EIS_Normal || image.isMonochrome() == 0 || image.getFrameCount() != 1) {
        throw Error("is DICOM, but not one grey picture that can be decoded ({})",
                    DicomImage::getString(image.getStatus()));
    }
    if (levels == Levels::stretched) {
        image.setMinMaxWindow();
    }
    cv::Mat grey(static_cast<int>(image.getHeight()), static_cast<int>(image.getWidth()), CV_8U);
    if (image.getOutputData(grey.data, grey.total(), 8) == 0) {
        throw Error("its DICOM pixels cannot be decoded");
    }
    Raster picture(grey.cols, grey.rows);
    cv::cvtColor(grey, view_of(picture), cv::COLOR_GRAY2RGB);
    return picture;
}

Raster decoded(std::string_view bytes, Levels levels) {
    const int flags = cv::IMREAD_COLOR_RGB | (levels == Levels::stretched ? cv::IMREAD_ANYDEPTH : 0);
    const cv::Mat image =
        bytes.empty() ? cv::Mat() : cv::imdecode({bytes.data(), static_cast<int>(bytes.size())}, flags);
    if (image.empty()) {
        throw Error("is no PNG, JPEG, TIFF or DICOM picture, or is damaged");
    }
    Raster picture(image.cols, image.rows);
    if (levels == Levels::stretched) {
        cv::normalize(image, view_of(picture), 0, 255, cv::NORM_MINMAX, CV_8U);
    } else {
        image.copyTo(view_of(picture));
    }
    return picture;
}

}  // namespace

Raster read_raster(const fs::path& path, Levels levels) {
    const std::string bytes = read_text(path, max_file_bytes);
    const bool is_dicom = bytes.size() > dicom_preamble_bytes && bytes.compare(dicom_preamble_bytes, 4, "DICM") == 0;
    return with_context(path.string(), [&] { return is_dicom ? from_dicom(path, levels) : decoded(bytes, levels); });
}

void write_png(const Raster& picture, const fs::path& path) {
    cv::Mat blue_first;
    cv::cvtColor(view_of(picture), blue_first, cv::COLOR_RGB2BGR);
    std::vector<std::uint8_t> png;
    cv::imencode(".png", blue_first, png);
    write_file(path, std::string_view(reinterpret_cast<const char*>(png.data()), png.size()));
}

Raster resized(const Raster& picture, int width, int height) {
    Raster result(width, height);
    const bool shrinks = width <= picture.width && height <= picture.height;
    cv::resize(view_of(picture), view_of(result), {width, height}, 0, 0, shrinks ? cv::INTER_AREA : cv::INTER_LINEAR);
    return result;
}

}  // namespace nodulekit
