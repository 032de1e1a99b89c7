#include "nodulekit/pipeline/phantoms.h"

#include <atomic>

#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/lungs/prepare.h"
#include "pipeline/label_tables.h"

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
    LabelTables::refuse_to_overwrite(options.out, options.common.force);
    refuse_overwrite(options.out / "kinds.csv", options.common.force);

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

    LabelTables tables;
    std::string kinds = std::format("{},kind\n", annotations_header);
    for (std::size_t i = 0; i < ids.size(); ++i) {
        Labels labels;
        for (const auto& [nodule, kind] : nodules[i]) {
            labels.nodules.push_back(nodule);
            kinds += std::format("{},{}\n", annotation_row(ids[i], nodule), name_of(kind));
        }
        tables.add(ids[i], labels);
    }
    write_file(options.out / "kinds.csv", kinds);
    tables.write(options.out);
    log::info("{} in {}", counted(ids.size(), "phantom"), options.out.string());
}

}  // namespace nodulekit
