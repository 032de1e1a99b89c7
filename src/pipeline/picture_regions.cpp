#include <map>
#include <regex>
#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"
#include "nodulekit/imaging/raster_file.h"
#include "pipeline/regions.h"

namespace nodulekit {
namespace {

bool is_malignant(std::string_view label) {
    const std::string word = lower_case(label);
    const std::optional<double> number = parse_number(word);
    if (word == "malignant" || number == 1) {
        return true;
    }
    if (word == "benign" || word == "benign_without_callback" || number == 0) {
        return false;
    }
    throw Error("the label '{}' is unknown; use benign or malignant, or 0 or 1", label.substr(0, 80));
}

/// CBIS-DDSM's tables name files that its downloads rename, and often swap a region with its mask. So only the lesion's
/// folder is trusted.
class CbisFolders {
public:
    CbisFolders() = default;
    explicit CbisFolders(const fs::path& data) {
        for (const fs::path& file : list_files(data)) {
            if (const std::string lesion = lesion_of(file.lexically_relative(data));
                !lesion.empty() && file.extension() == ".dcm") {
                files_[lesion].push_back(file);
            }
        }
    }

    /// Empty for any other path.
    static std::string lesion_of(const fs::path& path) {
        static const std::regex lesion(R"((Mass|Calc)-(Training|Test)_P_\d{5}_[A-Z]{4,5}_[A-Z]{2,3}_\d{1,2})");
        const auto found =
            std::ranges::find_if(path, [](const fs::path& part) { return std::regex_match(part.string(), lesion); });
        return found == path.end() ? "" : found->string();
    }

    [[nodiscard]] Raster region_of(const std::string& lesion) const {
        const auto found = files_.find(lesion);
        std::vector<fs::path> files = found == files_.end() ? std::vector<fs::path>() : found->second;
        std::ranges::sort(files, {}, [](const fs::path& file) { return fs::file_size(file); });
        for (const fs::path& file : files) {
            Raster picture = read_raster(file);
            const auto [darkest, brightest] = std::ranges::minmax(picture.bytes);
            if (std::ranges::any_of(picture.bytes, [&](std::uint8_t v) { return v > darkest && v < brightest; })) {
                return picture;
            }
        }
        throw Error("no folder {} holds a DICOM picture that is not a mask", lesion);
    }

private:
    std::map<std::string, std::vector<fs::path>> files_;
};

std::vector<Region> read_label_tables(const std::vector<fs::path>& tables) {
    std::vector<Region> regions;
    std::set<std::string> names;
    std::size_t without_patient = 0;
    for (const fs::path& table : tables) {
        read_table(table,
                   {{"file", true, "cropped image file path"},
                    {"label", true, "pathology"},
                    {"patient_id", false},
                    {"diameter_mm", false}},
                   [&](const TableRow& row) {
                       std::string name(trim(row.text(0)));
                       std::ranges::replace(name, '\\', '/');
                       if (!names.insert(name).second) {
                           throw Error("{} is listed twice", name);
                       }
                       without_patient += row.has(2) ? 0 : 1;
                       regions.push_back({{},
                                          row.has(3) ? row.number(3) : 0,
                                          is_malignant(row.text(1)),
                                          patient_group_of(row.has(2) ? row.text(2) : name),
                                          name});
                   });
    }
    if (without_patient > 0) {
        log::warning("{} without a patient_id; each counts as a patient of its own",
                     counted(without_patient, "picture"));
    }
    return regions;
}

}  // namespace

std::vector<Region> read_picture_regions(const fs::path& data, const std::vector<fs::path>& tables, int side) {
    std::vector<Region> regions = read_label_tables(tables);
    const bool has_dicom =
        std::ranges::any_of(regions, [](const Region& region) { return region.name.ends_with(".dcm"); });
    const CbisFolders cbis = has_dicom ? CbisFolders(data) : CbisFolders();
    parallel_for(regions.size(), [&](std::size_t i) {
        const fs::path file = regions[i].name;
        const std::string lesion = file.extension() == ".dcm" ? CbisFolders::lesion_of(file) : "";
        regions[i].picture = resized(lesion.empty() ? read_raster(data / file) : cbis.region_of(lesion), side, side);
    });
    return regions;
}

}  // namespace nodulekit
