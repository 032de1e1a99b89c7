#include "nodulekit/pipeline/phantoms.h"

#include <atomic>

#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/data/tables.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/lungs/prepare.h"

namespace nodulekit {

std::string PhantomOptions::default_format() { return has_image_formats() ? "mhd" : "case"; }

Case phantom_case(Phantom phantom) {
    Case scan = prepare_case(std::move(phantom.scan));
    std::ranges::transform(phantom.nodules, std::back_inserter(scan.labels.emplace().nodules), &PhantomNodule::nodule);
    return scan;
}

void write_phantoms(const PhantomOptions& options) {
    const bool as_cases = options.format == "case";
    const auto path_of = [&](const std::string& id) {
        return options.out / (id + (as_cases ? std::string(case_extension) : "." + options.format));
    };
    std::vector<PhantomSettings> settings;
    std::vector<std::string> ids;
    for (std::uint64_t number = 0; std::cmp_less(number, options.count); ++number) {
        ids.push_back(phantom_id(settings.emplace_back(options.common.seed, number, options.nodules, options.scale)));
        refuse_overwrite(path_of(ids.back()), options.common.force);
    }
    for (const char* table : {"annotations.csv", "seriesuids.csv", "kinds.csv"}) {
        refuse_overwrite(options.out / table, options.common.force);
    }

    const FolderLock lock(options.out);
    std::vector<std::vector<PhantomNodule>> nodules(ids.size());
    std::atomic<int> finished = 0;
    ProgressBar bar("phantoms");
    parallel_for(ids.size(), [&](std::size_t i) {
        Phantom phantom = make_phantom(settings[i]);
        nodules[i] = phantom.nodules;
        if (as_cases) {
            save_case(phantom_case(std::move(phantom)), path_of(ids[i]));
        } else {
            write_image_file(phantom.scan.hu, path_of(ids[i]));
        }
        bar.update(static_cast<double>(++finished) / options.count);
    });

    std::string annotations = std::format("{}\n", annotations_header);
    std::string kinds = std::format("{},kind\n", annotations_header);
    for (std::size_t i = 0; i < ids.size(); ++i) {
        for (const auto& [nodule, kind] : nodules[i]) {
            annotations += annotation_row(ids[i], nodule) + "\n";
            kinds += std::format("{},{}\n", annotation_row(ids[i], nodule), name_of(kind));
        }
    }
    write_file(options.out / "kinds.csv", kinds);
    write_file(options.out / "annotations.csv", annotations);
    write_file(options.out / "seriesuids.csv", series_list_text(ids));
    log::info("{} in {}", counted(ids.size(), "phantom"), options.out.string());
}

}  // namespace nodulekit
