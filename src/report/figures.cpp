#include "report/figures.h"

#include <format>
#include <set>

#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/geometry/view.h"
#include "nodulekit/imaging/picture.h"

namespace nodulekit::report {
namespace {

constexpr int locator_px = 192;
constexpr int locator_depths = 24;
constexpr int chest_px = 384;
/// Bounds the size of a page. Each finding's own slice is shown besides.
constexpr int most_chest_slices = 64;
constexpr int close_up_px = 96;
constexpr std::array<std::string_view, 3> plane_names{"Sagittal", "Coronal", "Axial"};

std::string_view name_of(Plane plane) { return plane_names.at(static_cast<std::size_t>(plane)); }

/// In the view's pixels, whose corners are whole numbers.
std::pair<double, double> in_view(const Grid& view, const WorldPoint& point) {
    const VoxelPoint at = view.to_voxel(point);
    return {at.x + 0.5, at.y + 0.5};
}

/// The edges of the mask's voxels in the view's plane: exactly what was measured, with no smoothing.
std::string outline_path(const Mask& mask, Plane plane, const Grid& view) {
    const Grid& grid = mask.grid();
    const int normal = axis_of(plane);
    Box layer = grid.box();
    layer.begin[normal] = std::max(0, grid.to_index(view.centre())[normal]);
    layer.end[normal] = std::min(layer.end[normal], grid.to_index(view.centre())[normal] + 1);
    std::string path;
    const auto add_edge = [&](const Index& voxel, int axis, int way) {
        Index next = voxel;
        next[axis] += way;
        if (!grid.box().contains(next) || mask[next] == 0) {
            const WorldPoint middle = grid.to_world(voxel) + grid.step_mm(axis) * (way / 2.0);
            const Vector half = grid.step_mm(3 - normal - axis) * 0.5;
            const auto [x1, y1] = in_view(view, middle + half);
            const auto [x2, y2] = in_view(view, middle + half * -1);
            path += std::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", x1, y1, x2, y2);
        }
    };
    layer.for_each([&](const Index& voxel) {
        for (int side = 0; side < 4 && mask[voxel] != 0; ++side) {
            add_edge(voxel, (normal + 1 + side / 2) % 3, side % 2 == 0 ? -1 : 1);
        }
    });
    return path.empty() ? "" : std::format("<path d='{}'/>", path);
}

std::string ring(const Grid& view, const WorldPoint& centre, double radius_mm, const std::string& label = "") {
    const auto [x, y] = in_view(view, centre);
    const double radius = radius_mm / view.spacing_mm().x;
    return std::format("<circle cx='{:.1f}' cy='{:.1f}' r='{:.1f}'/><text x='{:.1f}' y='{:.1f}'>{}</text>", x, y,
                       radius, x + 0.8 * radius, y - 0.8 * radius, label);
}

std::string numbered_ring(const Grid& view, const MeasuredScan& measured, std::size_t index) {
    const Finding& finding = measured.result.findings[index];
    return ring(view, finding.centre, finding.diameter_mm / 2 + 5, std::to_string(index + 1));
}

std::string picture(const Volume<float>& hu, const GreyScale& scale, Plane plane, std::string_view marks,
                    std::string_view caption) {
    const int size = hu.size().x;
    const bool from_side = plane == Plane::sagittal;
    return std::format(
        "<svg viewBox='0 0 {0} {0}' font-size='{1:.1f}' role='img' aria-label='{2}'><image width='{0}' height='{0}' "
        "href='{3}'/>{4}<text class='side' x='1%' y='51%'>{5}</text><text class='side' x='99%' y='51%' "
        "text-anchor='end'>{6}</text></svg><figcaption>{2}</figcaption>",
        size, 2.4 + size / 64.0, caption, jpeg_uri(hu, scale), marks, from_side ? 'A' : 'R', from_side ? 'P' : 'L');
}

/// One slice at a time, chosen by a slider. `marks` draws over each.
std::string stack(const Case& scan, Plane plane, const std::vector<Grid>& views, const WorldPoint& first_shown,
                  const std::function<std::string(const Grid&)>& marks) {
    const int axis = axis_of(plane);
    const auto shown = std::ranges::min_element(
        views, {}, [&](const Grid& view) { return std::abs(view.centre()[axis] - first_shown[axis]); });
    std::vector<std::string> frames(views.size());
    parallel_for(views.size(), [&](std::size_t i) {
        const Grid& view = views[i];
        const std::string caption =
            std::format("{}{}, {} {:.1f} mm; {:.0f} mm across", name_of(plane),
                        plane == Plane::axial ? std::format(" slice {}", scan.slice_number_at(view.centre())) : "",
                        static_cast<char>('x' + axis), view.centre()[axis], view.size().x * view.spacing_mm().x);
        frames[i] =
            std::format("<figure class='frame'{}>{}</figure>\n", &view == &*shown ? "" : " hidden",
                        picture(resample(scan.hu, view, float{air_hu}), lung_window, plane, marks(view), caption));
    });
    return std::format("<div class='stack'>{}<input type='range' aria-label='{} slice' max='{}' value='{}'></div>\n",
                       join(frames, ""), name_of(plane), views.size() - 1, shown - views.begin());
}

/// The mean along the line of sight, as a radiograph would show it.
Volume<float> projection(const Case& scan, const Framing& chest, Plane plane) {
    const int axis = axis_of(plane);
    const auto view_at = [&](double share) {
        return chest.view(plane, chest.region.centre()[axis] + share * chest.extent_mm(axis), locator_px);
    };
    Volume<float> mean(view_at(0), 0);
    for (int depth = 0; depth < locator_depths; ++depth) {
        const Volume<float> layer =
            resample(scan.hu, view_at(0.8 * ((depth + 0.5) / locator_depths - 0.5)), float{air_hu});
        std::ranges::transform(mean.voxels(), layer.voxels(), mean.voxels().begin(),
                               [](float sum, float hu) { return sum + std::min(hu, 200.0F) / locator_depths; });
    }
    return mean;
}

}  // namespace

std::string locator(const MeasuredScan& measured) {
    const Framing chest{measured.scan.search_bounds()};
    std::array<std::string, 2> figures;
    parallel_for(figures.size(), [&](std::size_t i) {
        const Plane plane = i == 0 ? Plane::coronal : Plane::sagittal;
        const Volume<float> hu = projection(measured.scan, chest, plane);
        std::string marks;
        for (std::size_t index = 0; index < measured.outlines.size(); ++index) {
            marks += std::format("<a href='#finding-{}'>{}</a>", index + 1, numbered_ring(hu.grid(), measured, index));
        }
        figures.at(i) = picture(hu, {-900, 500}, plane, marks, i == 0 ? "From the front" : "From the left");
    });
    return std::format("<div class='row small'><figure>{}</figure><figure>{}</figure></div>\n", figures[0], figures[1]);
}

std::string chest_slices(const MeasuredScan& measured) {
    const Grid& grid = measured.scan.hu.grid();
    const Framing chest{measured.scan.search_bounds()};
    const auto slice_at = [&](const WorldPoint& point) {
        return std::clamp(grid.to_index(point).z, 0, grid.size().z - 1);
    };
    const int bottom = slice_at(chest.region.origin());
    const int top = slice_at(chest.region.to_world(chest.region.size()));
    std::set<int, std::greater<>> slices;
    for (int z = top; z >= bottom; z -= (top - bottom) / most_chest_slices + 1) {
        slices.insert(z);
    }
    for (const Finding& finding : measured.result.over_threshold()) {
        slices.insert(slice_at(finding.centre));
    }
    std::vector<Grid> views;
    std::ranges::transform(slices, std::back_inserter(views),
                           [&](int z) { return chest.view(Plane::axial, grid.to_world(Index{0, 0, z}).z, chest_px); });
    const WorldPoint first_shown =
        measured.outlines.empty() ? chest.region.centre() : measured.result.findings[0].centre;
    return stack(measured.scan, Plane::axial, views, first_shown, [&](const Grid& view) {
        std::string marks;
        for (std::size_t index = 0; index < measured.outlines.size(); ++index) {
            if (const std::string path = outline_path(measured.outlines[index].mask, Plane::axial, view);
                !path.empty()) {
                marks += path + numbered_ring(view, measured, index);
            }
        }
        return marks;
    });
}

std::string three_planes(const Case& scan, const Nodule& place, const Mask* mask, int each_side) {
    const Grid& grid = scan.hu.grid();
    const WorldPoint on_voxel = grid.to_world(grid.to_index(place.centre));
    std::string html;
    for (const Plane plane : {Plane::axial, Plane::coronal, Plane::sagittal}) {
        const int axis = axis_of(plane);
        const double voxel_mm = grid.spacing_mm()[axis];
        const auto reach = static_cast<int>((1.2 * place.radius_mm() + 1) / voxel_mm) + 1;
        const int stride = (reach + each_side - 1) / each_side;
        const int steps = (reach + stride - 1) / stride;
        std::vector<Grid> views;
        for (int step = steps; step >= -steps; --step) {
            WorldPoint centre = place.centre;
            centre[axis] = on_voxel[axis] + step * stride * voxel_mm;
            views.push_back(view_of(plane, centre, std::max(40.0, 4 * place.radius_mm()), close_up_px));
        }
        html += stack(scan, plane, views, on_voxel, [&](const Grid& view) {
            return mask != nullptr ? outline_path(*mask, plane, view) : ring(view, place.centre, place.radius_mm() + 3);
        });
    }
    return std::format("<div class='row{}'>{}</div>\n", mask != nullptr ? "" : " small", html);
}

}  // namespace nodulekit::report
