#pragma once

#include <format>
#include <string>

namespace nodulekit::test {

/// A square outline, 8 pixels across, whose corner is at `column`, row 20. It names its slice by UID; its z is wrong.
inline std::string lidc_outline(int column, const std::string& slice_uid) {
    std::string edge;
    for (const auto& [x, y] : {std::pair{0, 20}, {8, 20}, {8, 28}, {0, 28}}) {
        edge += std::format("<edgeMap><xCoord>{}</xCoord><yCoord>{}</yCoord></edgeMap>", column + x, y);
    }
    return std::format(
        "<unblindedReadNodule><roi><imageZposition>999</imageZposition><imageSOP_UID>{}</imageSOP_UID>"
        "<inclusion>TRUE</inclusion>{}</roi></unblindedReadNodule>",
        slice_uid, edge);
}

/// Three readers outline a nodule at column 10 of slice 4; one of them outlines another at column 30.
inline std::string lidc_xml(int readers = 3) {
    std::string xml =
        "<LidcReadMessage><ResponseHeader><SeriesInstanceUid>1.2.3.4</SeriesInstanceUid></ResponseHeader>";
    for (int reader = 0; reader < readers; ++reader) {
        xml += "<readingSession>" + lidc_outline(9 + reader, "1.2.3.4.4") +
               (reader == 0 ? lidc_outline(30, "1.2.3.4.4") : "") + "</readingSession>";
    }
    return xml + "</LidcReadMessage>";
}

}  // namespace nodulekit::test
