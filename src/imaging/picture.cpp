#include "nodulekit/imaging/picture.h"

#include <dcmtk/ofstd/ofstd.h>

#include <format>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/geometry/view.h"
#include "nodulekit/imaging/raster_file.h"

namespace nodulekit {
namespace {

constexpr int panel_px = 512;
constexpr int inset_px = 150;
constexpr int caption_px = 44;
constexpr std::size_t most_panels = 12;
constexpr std::size_t panels_per_row = 3;

cv::Scalar amber() { return {0, 190, 255}; }

cv::Mat to_grey(const Volume<float>& hu, const GreyScale& scale) {
    const double gain = 255 / (scale.white_hu - scale.black_hu);
    cv::Mat grey;
    cv::Mat(hu.size().y, hu.size().x, CV_32F, hu.storage().get()).convertTo(grey, CV_8U, gain, -scale.black_hu * gain);
    return grey;
}

cv::Mat render(const Case& scan, const Grid& view) {
    const cv::Mat grey = to_grey(resample(scan.hu, view, float{air_hu}), lung_window);
    cv::Mat colour;
    cv::merge(std::vector{grey, grey, grey}, colour);
    return colour;
}

void write_text(cv::Mat& image, const std::string& text, const cv::Point& at) {
    cv::putText(image, text, at, cv::FONT_HERSHEY_SIMPLEX, 0.5, cv::Scalar::all(255), 1, cv::LINE_AA);
}

cv::Mat captioned(const cv::Mat& image, const std::string& first_line, const std::string& second_line) {
    cv::Mat panel;
    cv::copyMakeBorder(image, panel, 0, caption_px, 0, 4, cv::BORDER_CONSTANT, cv::Scalar::all(0));
    write_text(panel, first_line, {8, image.rows + 17});
    write_text(panel, second_line, {8, image.rows + 36});
    write_text(panel, "R", {6, image.rows / 2});
    write_text(panel, "L", {image.cols - 16, image.rows / 2});
    return panel;
}

cv::Mat finding_panel(const Case& scan, const Framing& chest, const Finding& finding, std::size_t rank) {
    const WorldPoint& centre = finding.centre;
    const double slice_z = scan.hu.grid().to_world(scan.hu.grid().to_index(centre)).z;
    const Grid view = chest.view(Plane::axial, slice_z, panel_px);
    cv::Mat image = render(scan, view);
    const Index at = view.to_index(centre);
    cv::circle(image, {at.x, at.y}, static_cast<int>((finding.diameter_mm / 2 + 5) / view.spacing_mm().x), amber(), 1,
               cv::LINE_AA);

    // In the corner furthest from the finding.
    const cv::Rect corner(at.x < panel_px / 2 ? panel_px - inset_px : 0, at.y < panel_px / 2 ? panel_px - inset_px : 0,
                          inset_px, inset_px);
    render(scan,
           view_of(Plane::axial, {centre.x, centre.y, slice_z}, std::max(32.0, 2 * finding.diameter_mm), inset_px))
        .copyTo(image(corner));
    cv::rectangle(image, corner, amber());
    return captioned(
        image, std::format("#{}   probability {:.2f}   {:.1f} mm", rank, finding.probability, finding.diameter_mm),
        std::format("x {:.1f}   y {:.1f}   z {:.1f} mm (LPS)", centre.x, centre.y, centre.z));
}

cv::Mat lung_panel(const Case& scan, const Grid& view, const std::string& caption) {
    const std::array<cv::Vec3f, 5> tints{{{}, {178, 114, 0}, {0, 94, 213}, {233, 180, 86}, {66, 228, 240}}};
    cv::Mat image = render(scan, view);
    view.box().for_each([&](const Index& i) {
        const std::uint8_t label = scan.lungs.at(view.to_world(i), outside_lungs);
        if (label != outside_lungs && label < tints.size()) {
            auto& pixel = image.at<cv::Vec3b>(i.y, i.x);
            pixel = cv::Vec3f(pixel) * 0.65F + tints.at(label) * 0.35F;
        }
    });
    return captioned(image, caption, "dark: lung   light: search margin");
}

void save_sheet(const std::vector<cv::Mat>& panels, const fs::path& path) {
    const cv::Size size = panels.front().size();
    const auto columns = static_cast<int>(std::min(panels.size(), panels_per_row));
    cv::Mat sheet = cv::Mat::zeros((static_cast<int>(panels.size()) + columns - 1) / columns * size.height,
                                   columns * size.width, CV_8UC3);
    int place = 0;
    for (const cv::Mat& panel : panels) {
        panel.copyTo(sheet(cv::Rect({place % columns * size.width, place / columns * size.height}, size)));
        ++place;
    }
    Raster picture(sheet.cols, sheet.rows);
    cv::cvtColor(sheet, cv::Mat(sheet.size(), CV_8UC3, picture.bytes.data()), cv::COLOR_BGR2RGB);
    write_png(picture, path);
}

}  // namespace

std::string jpeg_uri(const Volume<float>& hu, const GreyScale& scale) {
    std::vector<std::uint8_t> jpeg;
    cv::imencode(".jpg", to_grey(hu, scale), jpeg, {cv::IMWRITE_JPEG_QUALITY, hu.size().x > 200 ? 80 : 92});
    OFString text;
    return std::string("data:image/jpeg;base64,") + OFStandard::encodeBase64(jpeg.data(), jpeg.size(), text).c_str();
}

void draw_findings(const Case& scan, std::span<const ReportedFinding> findings, const fs::path& path) {
    const Framing chest{scan.search_bounds()};
    std::vector<cv::Mat> panels(std::min(findings.size(), most_panels));
    parallel_for(panels.size(), [&](std::size_t i) { panels[i] = finding_panel(scan, chest, findings[i], i + 1); });
    if (panels.empty()) {
        const double z = chest.region.centre().z;
        panels.push_back(captioned(render(scan, chest.view(Plane::axial, z, panel_px)), "No finding over the threshold",
                                   std::format("z {:.1f} mm", z)));
    }
    save_sheet(panels, path);
}

void draw_lungs(const Case& scan, const fs::path& path) {
    const Framing chest{scan.search_bounds()};
    std::vector<cv::Mat> panels;
    for (const Plane plane : {Plane::axial, Plane::coronal}) {
        const int axis = axis_of(plane);
        for (const double share : {0.25, 0.0, -0.25}) {
            const double position_mm = chest.region.centre()[axis] + share * chest.extent_mm(axis);
            panels.push_back(lung_panel(scan, chest.view(plane, position_mm, panel_px),
                                        std::format("{} {:.1f} mm", axis == 2 ? 'z' : 'y', position_mm)));
        }
    }
    save_sheet(panels, path);
}

}  // namespace nodulekit
