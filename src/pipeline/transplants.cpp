#include "nodulekit/pipeline/transplants.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/pipeline/crops.h"
#include "nodulekit/sampling/sampler.h"
#include "pipeline/label_tables.h"

namespace nodulekit {
namespace {

Graft find_place(const Case& host, const Labels& taken, const Donor& donor, Random& random) {
    for (int attempt = 0; attempt < 100000; ++attempt) {
        if (const std::optional<Graft> graft =
                place_graft(host, taken, donor, random_lung_point(host, random), 1, random)) {
            return *graft;
        }
    }
    throw Error("{}: has no room for a nodule of {:.0f} mm", host.id, donor.nodule.diameter_mm);
}

/// The host's file stays as it is: its mapping is private.
void insert(const Graft& graft, CtVolume& hu) {
    const Box box = hu.grid().box_around(graft.centre, 1.5 * graft.nodule().radius_mm() + 8);
    Volume<float> patch = resample(hu, hu.grid().region(box), float{air_hu});
    blend_graft(graft, hu.grid().spacing_mm().z, patch);
    patch.grid().box().for_each(
        [&](const Index& i) { hu[box.begin + i] = static_cast<std::int16_t>(std::lround(patch[i])); });
}

Case with_transplants(const fs::path& host, std::span<NoduleCrop> crops, Random random) {
    Case scan = load_case(host);
    if (!scan.labels) {
        throw Error("{}: has no labels, so its own nodules would count as false positives", host.string());
    }
    Labels labels{{}, scan.labels->excluded};
    std::ranges::copy(scan.labels->nodules, std::back_inserter(labels.excluded));
    for (NoduleCrop& crop : crops) {
        const Donor donor = make_donor(crop.series, crop.nodule, std::move(crop.hu), crop.outline);
        const Graft graft = find_place(scan, labels, donor, random);
        insert(graft, scan.hu);
        labels.nodules.push_back(graft.nodule());
    }
    scan.labels = labels;
    return scan;
}

}  // namespace

void write_transplants(const TransplantOptions& options) {
    LabelTables::refuse_to_overwrite(options.out, options.common.force);
    std::vector<NoduleCrop> crops = read_crops(options.crops, options.subset);
    const auto per_scan = static_cast<std::size_t>(options.per_scan);
    const std::size_t scans = (crops.size() + per_scan - 1) / per_scan;
    const auto id_of = [&](std::size_t i) { return std::format("transplants-{}-{:03}", options.common.seed, i); };
    const auto path_of = [&](std::size_t i) { return options.out / (id_of(i) + std::string(case_extension)); };
    for (std::size_t i = 0; i < scans; ++i) {
        refuse_overwrite(path_of(i), options.common.force);
    }
    std::vector<Labels> labels(scans);
    parallel_for(scans, [&](std::size_t i) {
        const std::span own = std::span(crops).subspan(i * per_scan, std::min(per_scan, crops.size() - i * per_scan));
        Case scan = with_transplants(options.hosts[i % options.hosts.size()], own, {options.common.seed, i});
        scan.id = id_of(i);
        save_case(scan, path_of(i));
        labels[i] = scan.labels.value_or(Labels{});
    });
    LabelTables tables;
    for (std::size_t i = 0; i < scans; ++i) {
        tables.add(id_of(i), labels[i]);
    }
    tables.write(options.out);
    log::info("{} in {} in {}", counted(crops.size(), "transplant"), counted(scans, "scan"), options.out.string());
}

}  // namespace nodulekit
