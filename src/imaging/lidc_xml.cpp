#include "nodulekit/imaging/lidc_xml.h"

#include <pugixml.hpp>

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
    Contour contour{std::string(trim(node.child_value("imageSOP_UID"))),
                    number_in(node, "imageZposition"),
                    lower_case(trim(node.child_value("inclusion"))) == "false",
                    {}};
    for (const pugi::xml_node& pixel : node.children(pixel_tag)) {
        contour.edge.push_back(
            {static_cast<int>(number_in(pixel, "xCoord")), static_cast<int>(number_in(pixel, "yCoord"))});
    }
    return contour;
}

Ratings read_ratings(const pugi::xml_node& characteristics) {
    Ratings ratings;
    for (const char* name : rating_names) {
        // Some files leave a rating empty, or give 0 for none.
        if (const int rating = characteristics.child(name).text().as_int(); rating > 0) {
            ratings[name] = rating;
        }
    }
    return ratings;
}

void read_session(const pugi::xml_node& session, int reader, std::vector<Mark>& marks) {
    const auto add = [&](std::vector<Contour> contours, const Ratings& ratings) {
        std::erase_if(contours, [](const Contour& contour) { return contour.edge.empty(); });
        const bool outlined =
            std::ranges::any_of(contours, [](const Contour& contour) { return contour.edge.size() > 1; });
        if (!contours.empty()) {
            marks.push_back({reader, outlined, std::move(contours), ratings});
        }
    };
    for (const pugi::xml_node& nodule : session.children("unblindedReadNodule")) {
        std::vector<Contour> contours;
        for (const pugi::xml_node& roi : nodule.children("roi")) {
            contours.push_back(read_contour(roi, "edgeMap"));
        }
        add(std::move(contours), read_ratings(nodule.child("characteristics")));
    }
    for (const pugi::xml_node& non_nodule : session.children("nonNodule")) {
        add({read_contour(non_nodule, "locus")}, {});
    }
}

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

}  // namespace nodulekit::lidc
