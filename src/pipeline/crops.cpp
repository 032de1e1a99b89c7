#include "nodulekit/pipeline/crops.h"

#include <numbers>

#include "data/stored_volume.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/table.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/imaging/image_file.h"

namespace nodulekit {
namespace {

constexpr std::string_view format_name = "nodulekit nodule crops";
constexpr int format_version = 1;

/// The outline gives the centre, since a table's coordinates and a crop's may follow different conventions.
void load_voxels(const fs::path& folder, const std::string& file, NoduleCrop& crop) {
    crop.hu = align_to_patient(read_image_file(folder / "image" / file));
    crop.outline =
        select(align_to_patient(read_image_file(folder / "mask" / file)), [](std::int16_t v) { return v > 0; });
    const Grid& grid = crop.hu.grid();
    Vector sum;
    double count = 0;
    crop.outline.grid().box().for_each([&](const Index& i) {
        sum = sum + as_vector(i) * crop.outline[i];
        count += crop.outline[i];
    });
    if (count == 0 || crop.outline.size() != grid.size()) {
        throw Error("{}: is empty, or differs in size from its image", (folder / "mask" / file).string());
    }
    crop.nodule.centre = grid.to_world(VoxelPoint{} + sum * (1 / count));
    if (crop.nodule.diameter_mm <= 0) {
        crop.nodule.diameter_mm = diameter_of_volume(count * grid.voxel_volume_mm3());
    }
}

double rating_of(double malignancy) {
    if (malignancy < 1 || malignancy > 5) {
        throw Error("a malignancy of {} is unknown; ratings run from 1 to 5", malignancy);
    }
    return malignancy;
}

std::vector<NoduleCrop> read_folder(const fs::path& folder) {
    std::vector<NoduleCrop> crops;
    std::vector<std::string> files;
    read_table(folder / "index.csv",
               {{"file"},
                {"seriesuid"},
                {"patient_id", false},
                {"luna_subset", false},
                {"diameter_mm", false},
                {"texture", false},
                {"malignancy", false}},
               [&](const TableRow& row) {
                   files.emplace_back(row.text(0));
                   crops.push_back({std::string(row.text(1)),
                                    patient_group_of(row.text(row.has(2) ? 2 : 1)),
                                    row.has(3) ? static_cast<int>(std::clamp(row.number(3), -1.0, 9.0)) : -1,
                                    {{}, row.has(4) ? row.number(4) : 0},
                                    {},
                                    {},
                                    row.has(5) ? std::optional(texture_of_rating(row.number(5))) : std::nullopt,
                                    row.has(6) ? std::optional(rating_of(row.number(6))) : std::nullopt});
               });
    parallel_for(crops.size(), [&](std::size_t i) { load_voxels(folder, files[i], crops[i]); });
    return crops;
}

std::vector<NoduleCrop> read_pack(const fs::path& path) {
    const TensorFile file = TensorFile::open(path);
    return with_context(path.string(), [&] {
        const Json header = header_of(file);
        require_format(header, format_name, format_version);
        std::vector<NoduleCrop> crops;
        for (const Json& entry : header.at("crops")) {
            const std::string name = std::to_string(crops.size());
            crops.push_back({entry.at("series"), entry.at("patient_group"), entry.at("subset"), entry.at("nodule"),
                             get_volume<std::int16_t>(name + ".hu", file, header),
                             get_volume<std::uint8_t>(name + ".outline", file, header)});
            if (entry.contains("texture")) {
                crops.back().texture = static_cast<Texture>(entry["texture"].get<std::size_t>() % texture_names.size());
            }
            if (entry.contains("malignancy")) {
                crops.back().malignancy = rating_of(entry["malignancy"]);
            }
            if (crops.back().hu.size() != crops.back().outline.size()) {
                throw Error("crop {} and its outline differ in size", name);
            }
        }
        return crops;
    });
}

}  // namespace

std::vector<NoduleCrop> read_crops(const fs::path& path, int subset) {
    std::vector<NoduleCrop> crops = fs::is_directory(path) ? read_folder(path) : read_pack(path);
    std::erase_if(crops, [&](const NoduleCrop& crop) { return subset >= 0 && crop.subset != subset; });
    if (crops.empty()) {
        throw Error("{}: holds no crop{}", path.string(), subset >= 0 ? " of that subset" : "");
    }
    return crops;
}

void pack_crops(const std::vector<NoduleCrop>& crops, const fs::path& path) {
    Json header{{"format", format_name}, {"format_version", format_version}, {"crops", Json::array()}};
    TensorFile file;
    for (const NoduleCrop& crop : crops) {
        const std::string name = std::to_string(header["crops"].size());
        header["crops"].push_back({{"series", crop.series},
                                   {"patient_group", crop.patient_group},
                                   {"subset", crop.subset},
                                   {"nodule", crop.nodule}});
        if (crop.texture) {
            header["crops"].back()["texture"] = *crop.texture;
        }
        if (crop.malignancy) {
            header["crops"].back()["malignancy"] = *crop.malignancy;
        }
        put_volume(name + ".hu", crop.hu, file, header);
        put_volume(name + ".outline", crop.outline, file, header);
    }
    set_header(file, header);
    file.save(path);
}

}  // namespace nodulekit
