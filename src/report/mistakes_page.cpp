#include <format>

#include "nodulekit/base/text.h"
#include "nodulekit/report/pages.h"
#include "report/document.h"
#include "report/figures.h"

namespace nodulekit::report {

std::string mistake_pictures(const Case& scan, const Nodule& place) { return three_planes(scan, place, nullptr, 3); }

std::string mistakes_page(const std::vector<MistakeList>& lists) {
    std::string body;
    for (const MistakeList& list : lists) {
        body += std::format("<h2>{}</h2>\n<p class='quiet'>{}</p>\n", markup_text(list.title),
                            markup_text(list.explanation));
        for (const auto& [series, place, probability, pictures] : list.mistakes) {
            body += std::format(
                "<h3>{}{}</h3>\n<p class='quiet'>At {} mm (LPS) in {}</p>\n{}",
                probability ? std::format("Probability {:.3f}", *probability) : "No mark",
                place.diameter_mm > 0 ? std::format("; {:.1f} mm", place.diameter_mm) : "", position_text(place.centre),
                markup_text(series),
                pictures.empty() ? "<p class='caution'>Its scan was not given, or could not be read.</p>\n" : pictures);
        }
    }
    return document("Missed nodules and false positives", body);
}

}  // namespace nodulekit::report
