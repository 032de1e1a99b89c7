#include "nodulekit/lungs/segment.h"

#include "lungs/steps.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

constexpr double coarse_mm = 2;
/// Closing fills vessels, and all but 8 mm of the dent of a 30 mm nodule half in the wall; the margin covers the rest.
constexpr double closing_mm = 18;
constexpr double margin_mm = 10;
/// The air of a head or a neck stays under both; a few slices of a chest pass on area.
constexpr double smallest_lungs_ml = 250;
constexpr double smallest_section_cm2 = 60;
/// With less than this in a scan that holds the whole of them, much of the lungs is not aerated.
constexpr double plausible_lungs_ml = 1200;

Index shrink_factors(const Grid& grid) {
    Index factors;
    for (int axis = 0; axis < 3; ++axis) {
        const auto wanted = static_cast<int>(coarse_mm / grid.spacing_mm()[axis] + 0.45);
        factors[axis] = std::clamp(wanted, 1, grid.size()[axis]);
    }
    return factors;
}

double centre_x(const Mask& mask) {
    double sum = 0;
    double count = 0;
    mask.grid().box().for_each([&](const Index& i) {
        sum += mask[i] * i.x;
        count += mask[i];
    });
    return sum / count;
}

struct Amounts {
    double volume_ml = 0;
    std::vector<double> section_cm2;
};

Amounts measure(const Mask& mask, std::uint8_t value) {
    const Vector spacing = mask.grid().spacing_mm();
    Amounts amounts;
    for (int z = 0; z < mask.size().z; ++z) {
        const double area_cm2 =
            static_cast<double>(std::ranges::count(mask.slice(z), value)) * spacing.x * spacing.y / 100;
        amounts.section_cm2.push_back(area_cm2);
        amounts.volume_ml += area_cm2 * spacing.z / 10;
    }
    return amounts;
}

struct Outline {
    Index corner;
    Mask lung;
    Mask with_margin;
};

Outline outline_lung(const Mask& sides, std::uint8_t side) {
    const Mask air = select(sides, [=](std::uint8_t v) { return v == side; });
    const Box tight = bounding_box(air);
    if (tight.empty()) {
        return {};
    }
    // Room on every side, past the scan's edge too, or closing would fill the gap between the lung and that edge.
    const Vector spacing = air.grid().spacing_mm();
    const auto room = [](double step_mm) { return static_cast<int>(closing_mm / step_mm) + 2; };
    const Index pad{room(spacing.x), room(spacing.y), room(spacing.z)};
    Mask padded(air.grid().region({tight.begin - pad, tight.end + pad}), 0);
    Box{{}, {1, tight.size().y, tight.size().z}}.for_each(
        [&](const Index& i) { std::copy_n(&air[tight.begin + i], tight.size().x, &padded[pad + i]); });
    Mask lung = erode(dilate(padded, closing_mm), closing_mm);
    fill_holes_in_slices(lung);
    Mask with_margin = dilate(lung, margin_mm);
    return {tight.begin - pad, std::move(lung), std::move(with_margin)};
}

/// Labels the voxels of `part` that have no label yet.
void claim(Mask& labels, const Mask& part, const Index& corner, std::uint8_t label) {
    const int begin = std::max(0, -corner.x);
    const int end = std::min(part.size().x, labels.size().x - corner.x);
    Box{{begin, 0, 0}, {begin + 1, part.size().y, part.size().z}}.for_each([&](const Index& i) {
        if (labels.grid().box().contains(corner + i)) {
            std::transform(
                &part[i], &part[i] + (end - begin), &labels[corner + i], &labels[corner + i],
                [=](std::uint8_t inside, std::uint8_t old) { return old == 0 && inside != 0 ? label : old; });
        }
    });
}

void add_outlines(Mask& labels) {
    std::array<Outline, 2> outlines;
    parallel_for(outlines.size(),
                 [&](std::size_t i) { outlines.at(i) = outline_lung(labels, i == 0 ? right_lung : left_lung); });
    const auto& [right, left] = outlines;
    claim(labels, right.lung, right.corner, right_lung);
    claim(labels, left.lung, left.corner, left_lung);
    claim(labels, right.with_margin, right.corner, right_margin);
    claim(labels, left.with_margin, left.corner, left_margin);
}

/// Widens the search region to all of the body that lies level with the lungs.
void search_whole_chest(Mask body, double midline_x, Mask& labels) {
    fill_holes_in_slices(body);
    const Box lungs = bounding_box(labels);
    const auto beyond = static_cast<int>(40 / labels.grid().spacing_mm().z);
    const Index size = labels.size();
    Box{{0, 0, std::max(0, lungs.begin.z - beyond)}, {size.x, size.y, std::min(size.z, lungs.end.z + beyond)}}.for_each(
        [&](const Index& i) {
            if (labels[i] == outside_lungs && body[i] != 0) {
                labels[i] = i.x < midline_x ? right_margin : left_margin;
            }
        });
}

}  // namespace

LungSegmentation segment_lungs(const CtVolume& scan) {
    const CtVolume hu = shrink(scan, shrink_factors(scan.grid()));
    Mask body = lungs::find_body(hu);
    LungSegmentation result{lungs::find_lung_air(hu, body), {}};
    Mask& labels = result.labels;

    const Amounts air = measure(labels, 1);
    const double widest_cm2 = std::ranges::max(air.section_cm2);
    if (air.volume_ml < smallest_lungs_ml && widest_cm2 < smallest_section_cm2) {
        throw UnsuitableScan(
            "shows no lungs ({:.0f} ml of air like a lung's inside the body); is it a CT of the chest?", air.volume_ml);
    }
    const bool cut_off = std::max(air.section_cm2.front(), air.section_cm2.back()) > 0.2 * widest_cm2;
    if (cut_off) {
        result.cautions.emplace_back("the scan ends before the lungs do");
    }

    const double midline_x = centre_x(body);
    lungs::remove_airways(hu, midline_x, labels);
    lungs::label_sides(hu, midline_x, labels);
    const double right_ml = measure(labels, right_lung).volume_ml;
    const double left_ml = measure(labels, left_lung).volume_ml;
    add_outlines(labels);

    if (std::min(right_ml, left_ml) < 0.25 * std::max(right_ml, left_ml) ||
        (!cut_off && air.volume_ml < plausible_lungs_ml)) {
        search_whole_chest(std::move(body), midline_x, labels);
        result.cautions.push_back(std::format(
            "little aerated lung was found (right {:.0f} ml, left {:.0f} ml), so the whole chest was searched",
            right_ml, left_ml));
    }
    return result;
}

}  // namespace nodulekit
