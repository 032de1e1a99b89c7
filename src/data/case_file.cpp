#include "nodulekit/data/case_file.h"

#include "data/stored_volume.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/tensor_file.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr std::string_view format_name = "nodulekit prepared case";
constexpr int format_version = 1;

}  // namespace

void save_case(const Case& scan, const fs::path& path, std::string_view source) {
    Json header{{"format", format_name}, {"format_version", format_version},    {"id", scan.id},
                {"source", source},      {"patient_group", scan.patient_group}, {"cautions", scan.cautions}};
    if (scan.labels) {
        header["labels"] = *scan.labels;
    }
    if (scan.subset) {
        header["subset"] = *scan.subset;
    }
    if (scan.storage) {
        const Grid& grid = scan.storage->grid;
        header["storage"] = {{"size", grid.size()},
                             {"origin_mm", grid.origin()},
                             {"steps_mm", grid.steps_mm()},
                             {"slice_numbers", scan.storage->slice_numbers}};
    }
    TensorFile file;
    put_volume("hu", scan.hu, file, header);
    put_volume("lungs", scan.lungs, file, header);
    for (const DrawnNodule& drawn : scan.drawings) {
        put_volume(std::format("mask{}", header["drawings"].size()), drawn.mask, file, header);
        header["drawings"].push_back({{"nodule", drawn.nodule}, {"ratings", drawn.ratings}});
    }
    set_header(file, header);
    file.save(path);
}

Case load_case(const fs::path& path) {
    const TensorFile file = TensorFile::open(path);
    return with_context(path.string(), [&] {
        const Json header = header_of(file);
        require_format(header, format_name, format_version);
        Case scan{header.at("id"), header.at("patient_group"), get_volume<std::int16_t>("hu", file, header),
                  get_volume<std::uint8_t>("lungs", file, header)};
        if (!scan.hu.grid().contains(scan.lungs.grid().centre())) {
            throw Error("its lung labels lie outside its scan");
        }
        scan.cautions = header.at("cautions");
        if (header.contains("labels")) {
            scan.labels = header["labels"].get<Labels>();
        }
        if (header.contains("subset")) {
            scan.subset = header["subset"].get<int>();
        }
        if (header.contains("storage")) {
            const Json& stored = header["storage"];
            const Vector size = stored.at("size");
            scan.storage = {Grid(checked_size(size.x, size.y, size.z), stored.at("origin_mm"), stored.at("steps_mm")),
                            stored.at("slice_numbers")};
        }
        for (const Json& drawn : header.value("drawings", Json::array())) {
            scan.drawings.push_back(
                {drawn.at("nodule"),
                 get_volume<std::uint8_t>(std::format("mask{}", scan.drawings.size()), file, header),
                 drawn.at("ratings")});
        }
        return scan;
    });
}

std::string case_source(const fs::path& path) { return header_of(TensorFile::open(path)).value("source", ""); }

bool is_case_file(const fs::path& path) {
    if (lower_case(path.extension().string()) != case_extension) {
        return false;
    }
    try {
        return header_of(TensorFile::open(path)).value("format", "") == format_name;
    } catch (const std::exception&) {
        return true;
    }
}

}  // namespace nodulekit
