#include "nodulekit/data/lidc.h"

#include <numbers>
#include <pugixml.hpp>
#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"

namespace nodulekit::lidc {
namespace {

constexpr std::size_t max_xml_bytes = std::size_t{64} << 20;
constexpr std::size_t max_marks = 2000;

double number_in(const pugi::xml_node& parent, const char* name) {
    const std::optional<double> value = parse_number(parent.child_value(name));
    if (!value || std::abs(*value) > 1e5) {
        throw Error("a <{}> has no valid <{}>", parent.name(), name);
    }
    return *value;
}

Contour read_contour(const pugi::xml_node& node, const char* pixel_tag) {
    Contour contour{std::string(trim(node.child_value("imageSOP_UID"))), number_in(node, "imageZposition"),
                    lower_case(trim(node.child_value("inclusion"))) == "false", {}};
    for (const pugi::xml_node& pixel : node.children(pixel_tag)) {
        contour.edge.push_back({static_cast<int>(number_in(pixel, "xCoord")), static_cast<int>(number_in(pixel, "yCoord"))});
    }
    return contour;
}

void read_session(const pugi::xml_node& session, int reader, std::vector<Mark>& marks) {
    const auto add = [&](std::vector<Contour> contours) {
        std::erase_if(contours, [](const Contour& contour) { return contour.edge.empty(); });
        const bool outlined = std::ranges::any_of(contours, [](const Contour& contour) { return contour.edge.size() > 1; });
        if (!contours.empty()) {
            marks.push_back({reader, outlined, std::move(contours)});
        }
    };
    for (const pugi::xml_node& nodule : session.children("unblindedReadNodule")) {
        std::vector<Contour> contours;
        for (const pugi::xml_node& roi : nodule.children("roi")) {
            contours.push_back(read_contour(roi, "edgeMap"));
        }
        add(std::move(contours));
    }
    for (const pugi::xml_node& non_nodule : session.children("nonNodule")) {
        add({read_contour(non_nodule, "locus")});
    }
}

/// The shoelace formula.
double area_in_pixels(const std::vector<Pixel>& edge) {
    double twice = 0;
    Pixel previous = edge.back();
    for (const Pixel& pixel : edge) {
        twice += static_cast<double>(previous.column) * pixel.row - static_cast<double>(pixel.column) * previous.row;
        previous = pixel;
    }
    return std::abs(twice) / 2;
}

Nodule measure(const Mark& mark, const SliceGeometry& geometry) {
    double pixels = 0;
    double total_weight = 0;
    Vector weighted_centres;
    for (const Contour& contour : mark.contours) {
        Vector sum;
        for (const Pixel& pixel : contour.edge) {
            sum = sum + geometry.column_step_mm * pixel.column + geometry.row_step_mm * pixel.row;
        }
        const WorldPoint centre = geometry.origin_of(contour) + sum * (1 / static_cast<double>(contour.edge.size()));
        const double area = area_in_pixels(contour.edge);
        const double weight = area + 1;  // A point mark has no area, yet has a place.
        pixels += contour.is_hole ? -area : area;
        weighted_centres = weighted_centres + (centre - WorldPoint{}) * weight;
        total_weight += weight;
    }
    const double volume_mm3 =
        std::max(pixels, 1.0) * length(cross(geometry.column_step_mm, geometry.row_step_mm)) * geometry.slice_gap_mm;
    return {WorldPoint{} + weighted_centres * (1 / total_weight), mark.outlined ? std::cbrt(6 * volume_mm3 / std::numbers::pi) : -1};
}

struct Group {
    std::set<int> readers;
    std::vector<Nodule> views;

    [[nodiscard]] bool overlaps(const Group& other) const {
        return std::ranges::any_of(views, [&](const Nodule& a) {
            return std::ranges::any_of(other.views, [&](const Nodule& b) {
                return length(a.centre - b.centre) < a.radius_mm() + b.radius_mm();
            });
        });
    }

    [[nodiscard]] Nodule mean() const {
        Nodule sum;
        const double share = 1 / static_cast<double>(views.size());
        for (const Nodule& view : views) {
            sum = {sum.centre + (view.centre - WorldPoint{}) * share, sum.diameter_mm + view.diameter_mm * share};
        }
        return sum;
    }
};

}  // namespace

std::optional<Reading> read_xml(const fs::path& path) {
    const std::string text = read_text(path, max_xml_bytes);
    return with_context(path.string(), [&]() -> std::optional<Reading> {
        pugi::xml_document document;
        const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
        const pugi::xml_node root = document.child("LidcReadMessage");
        if (!root) {
            return std::nullopt;
        }
        if (!parsed) {
            throw Error("is damaged at byte {}: {}", parsed.offset, parsed.description());
        }
        Reading reading{std::string(trim(root.child("ResponseHeader").child_value("SeriesInstanceUid"))), {}};
        if (reading.series.empty()) {
            throw Error("names no series");
        }
        int reader = 0;
        for (const pugi::xml_node& session : root.children("readingSession")) {
            read_session(session, reader++, reading.marks);
        }
        if (reading.marks.size() > max_marks) {
            throw Error("holds {} marks, over the limit of {}", reading.marks.size(), max_marks);
        }
        return reading;
    });
}

Labels consensus(const Reading& reading, const SliceGeometry& geometry, int agreement) {
    Labels labels;
    std::vector<Group> groups;
    for (const Mark& mark : reading.marks) {
        const Nodule view = measure(mark, geometry);
        if (!mark.outlined) {
            labels.excluded.push_back(view);
            continue;
        }
        const Group own{{mark.reader}, {view}};
        Group joined = own;
        std::erase_if(groups, [&](const Group& group) {
            if (!own.overlaps(group)) {
                return false;
            }
            joined.readers.insert(group.readers.begin(), group.readers.end());
            joined.views.insert(joined.views.end(), group.views.begin(), group.views.end());
            return true;
        });
        groups.push_back(std::move(joined));
    }
    for (const Group& group : groups) {
        (std::ssize(group.readers) >= agreement ? labels.nodules : labels.excluded).push_back(group.mean());
    }
    return labels;
}

}  // namespace nodulekit::lidc
