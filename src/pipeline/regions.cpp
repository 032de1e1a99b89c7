#include "pipeline/regions.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/geometry/view.h"
#include "nodulekit/pipeline/crops.h"

namespace nodulekit {
namespace {

constexpr double undecided_rating = 3;
/// What lies beyond the edge of a crop.
constexpr float lung_hu = -800;

void add_rated(const CtVolume& hu, const Nodule& nodule, double rating, const std::string& series,
               std::uint32_t patient, const RegionShape& shape, std::vector<Region>& regions) {
    if (rating != undecided_rating) {
        const WorldPoint& at = nodule.centre;
        regions.push_back({cut_region(hu, at, shape), nodule.diameter_mm, rating > undecided_rating, patient,
                           std::format("{} {:.0f} {:.0f} {:.0f}", series, at.x, at.y, at.z), series});
    }
}

std::vector<Region> from_crops(const fs::path& data, const RegionShape& shape) {
    std::vector<Region> regions;
    for (const NoduleCrop& crop : read_crops(data)) {
        add_rated(crop.hu, crop.nodule, crop.malignancy.value_or(undecided_rating), crop.series, crop.patient_group,
                  shape, regions);
    }
    return regions;
}

double median_malignancy(const DrawnNodule& drawing) {
    std::vector<int> ratings;
    for (const Ratings& reader : drawing.ratings) {
        if (const auto rating = reader.find("malignancy"); rating != reader.end()) {
            ratings.push_back(rating->second);
        }
    }
    std::ranges::sort(ratings);
    return ratings.empty() ? undecided_rating : (ratings[(ratings.size() - 1) / 2] + ratings[ratings.size() / 2]) / 2.0;
}

std::vector<Region> from_cases(const fs::path& data, const RegionShape& shape) {
    std::vector<Region> regions;
    for (const fs::path& file : list_files(data)) {
        const Case scan = is_case_file(file) ? load_case(file) : Case();
        const Labels labels = scan.labels.value_or(Labels{});
        for (const Nodule& nodule : labels.nodules) {
            if (const DrawnNodule* drawing = drawing_of(nodule, scan.drawings)) {
                add_rated(scan.hu, nodule, median_malignancy(*drawing), scan.id, scan.patient_group, shape, regions);
            }
        }
    }
    return regions;
}

}  // namespace

std::vector<Region> read_regions(const RegionSource& source, const RegionShape& shape) {
    const fs::path& data = source.data;
    std::vector<Region> regions;
    if (!source.labels.empty() || fs::exists(data / "labels.csv")) {
        regions = read_picture_regions(data, source.labels.empty() ? std::vector{data / "labels.csv"} : source.labels,
                                       shape.side);
    } else {
        regions = !fs::is_directory(data) || fs::exists(data / "index.csv") ? from_crops(data, shape)
                                                                            : from_cases(data, shape);
    }
    const auto malignant = std::ranges::count(regions, true, &Region::malignant);
    if (malignant == 0 || malignant == std::ssize(regions)) {
        throw Error(
            "{}: holds {} benign and {} malignant regions, and both are needed; pictures need a label table, and CT "
            "nodules a malignancy rating",
            data.string(), std::ssize(regions) - malignant, malignant);
    }
    const auto unsized = std::ranges::find_if(regions, [](const Region& region) { return region.diameter_mm <= 0; });
    if (shape.with_diameter && unsized != regions.end()) {
        throw Error("{}: has no diameter_mm, which input.diameter needs", unsized->name);
    }
    return regions;
}

Raster cut_region(const CtVolume& hu, const WorldPoint& centre, const RegionShape& shape) {
    constexpr std::array<std::array<float, 2>, Raster::channels> windows{{{-1000, 400}, {-300, 300}, {100, 1100}}};
    const WorldPoint on_slice{centre.x, centre.y, hu.grid().to_world(hu.grid().to_index(centre)).z};
    const Volume<float> slice = resample(hu, view_of(Plane::axial, on_slice, shape.field_mm, shape.side), lung_hu);
    Raster picture(shape.side, shape.side);
    auto byte = picture.bytes.begin();
    for (const float value : slice.voxels()) {
        for (const auto& [low, high] : windows) {
            *byte++ = static_cast<std::uint8_t>(std::clamp((value - low) / (high - low) * 256, 0.0F, 255.0F));
        }
    }
    return picture;
}

std::string describe(const RegionList& regions) {
    std::vector<std::string> facts(regions.size());
    parallel_for(regions.size(), [&](std::size_t i) {
        const std::vector<std::uint8_t>& bytes = regions[i]->picture.bytes;
        facts[i] = std::format("{} {} {}", regions[i]->malignant, regions[i]->diameter_mm,
                               stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    });
    return std::format("{}, {} of them malignant [{:08x}]", counted(regions.size(), "region"),
                       std::ranges::count(regions, true, &Region::malignant), stable_hash(join(facts, " ")) >> 32);
}

}  // namespace nodulekit
