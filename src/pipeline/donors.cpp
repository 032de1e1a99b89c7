#include "pipeline/donors.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/pipeline/crops.h"

namespace nodulekit {
namespace {

std::vector<Donor> donors_from_folder(const DonorSettings& settings, const Split& split) {
    std::vector<NoduleCrop> crops = read_crops(settings.folder);
    std::set<std::uint32_t> held_out;
    std::set<std::string> held_out_series;
    for (const CaseList* part : {&split.validation, &split.test}) {
        for (const Case* scan : *part) {
            held_out.insert(scan->patient_group);
            held_out_series.insert(scan->id);
        }
    }
    for (const NoduleCrop& crop : crops) {
        if (held_out_series.contains(crop.series) || std::ranges::contains(settings.held_out_subsets, crop.subset)) {
            held_out.insert(crop.patient_group);
        }
    }
    std::erase_if(crops, [&](const NoduleCrop& crop) { return held_out.contains(crop.patient_group); });
    std::vector<Donor> donors(crops.size());
    parallel_for(crops.size(), [&](std::size_t i) {
        donors[i] = make_donor(crops[i].series, crops[i].nodule, std::move(crops[i].hu), crops[i].outline);
        donors[i].texture = crops[i].texture;
    });
    return donors;
}

std::vector<Donor> donors_from_cases(const CaseList& cases) {
    std::vector<std::vector<Donor>> by_case(cases.size());
    parallel_for(cases.size(), [&](std::size_t i) {
        const Labels labels = cases[i]->labels.value_or(Labels{});
        for (const Nodule& nodule : labels.nodules) {
            if (std::optional<Donor> donor = cut_donor(*cases[i], nodule)) {
                by_case[i].push_back(std::move(*donor));
            }
        }
    });
    std::vector<Donor> donors;
    for (std::vector<Donor>& own : by_case) {
        std::ranges::move(own, std::back_inserter(donors));
    }
    return donors;
}

}  // namespace

DonorSettings::DonorSettings(Config& config)
    : folder(config.text("transplant.donors", "")),
      held_out_subsets(config.integers("transplant.held_out_subsets", {}, {0, 9})) {}

std::vector<Donor> gather_donors(const DonorSettings& settings, const Split& split) {
    return settings.folder.empty() ? donors_from_cases(split.training) : donors_from_folder(settings, split);
}

}  // namespace nodulekit
