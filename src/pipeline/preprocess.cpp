#include "nodulekit/pipeline/preprocess.h"

#include <atomic>
#include <mutex>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/imaging/picture.h"
#include "pipeline/labelling.h"
#include "pipeline/reader_tables.h"

namespace nodulekit {
namespace {

Case labelled_case(const ScanSource& source, const LabelBook& book, double spacing_mm) {
    std::optional<Grid> stored;
    Case scan = load_source(source, [&](const Scan& raw) { stored = raw.hu.grid(); });
    if (const std::optional<Labels> labels = book.labels_for(source, stored)) {
        with_context(source.path.string(), [&] { check_labels(scan, *labels); });
        scan.labels = labels;
    }
    if (stored) {
        scan.drawings = book.drawings_for(source, *stored, scan.hu.grid());
    }
    scan.subset = scan.subset ? scan.subset : luna16_subset_of(source.path);
    if (spacing_mm > 0) {
        const Vector own = scan.hu.grid().spacing_mm();
        const Vector coarser{std::max(own.x, spacing_mm), std::max(own.y, spacing_mm), std::max(own.z, spacing_mm)};
        scan.hu = resample(scan.hu, scan.hu.grid().aligned_cover(coarser), air_hu);
    }
    return scan;
}

bool is_up_to_date(const fs::path& path, const std::string& stamp) {
    if (!fs::exists(path)) {
        return false;
    }
    if (case_source(path) != stamp) {
        throw Error("{}: was made from other files, labels or settings; pass --force to replace it", path.string());
    }
    return true;
}

}  // namespace

std::optional<int> luna16_subset_of(const fs::path& path) {
    std::optional<int> subset;
    for (const fs::path& part : fs::absolute(path).lexically_normal().parent_path()) {
        const std::string name = part.string();
        if (name.size() == 7 && name.starts_with("subset") &&
            std::isdigit(static_cast<unsigned char>(name.back())) != 0) {
            subset = name.back() - '0';
        }
    }
    return subset;
}

std::vector<Outcome> preprocess(const PreprocessOptions& options) {
    const Sources sources = find_sources(options.inputs, options.out, Xml::wanted);
    const LabelBook book(options, sources);
    std::vector<Outcome> outcomes(sources.scans.size());
    std::optional<FolderLock> lock;
    std::once_flag locked;
    std::atomic<std::size_t> finished = 0;
    std::atomic<std::size_t> kept = 0;
    {
        ProgressBar bar("preparing");
        parallel_for(outcomes.size(), [&](std::size_t i) {
            const ScanSource& source = sources.scans[i];
            outcomes[i] = attempt(source, [&] {
                const fs::path path = options.out / (file_name_for(source.id) + std::string(case_extension));
                const fs::path picture = fs::path(path).replace_extension(".png");
                const std::string stamp =
                    std::format("{} {} {}", source.stamp(), book.stamp(source.id), options.spacing_mm);
                const bool current = !options.common.force && is_up_to_date(path, stamp);
                const Case scan = current ? load_case(path) : labelled_case(source, book, options.spacing_mm);
                std::call_once(
                    locked, [&] { lock.emplace(options.out); });  // Not earlier, so that a bad input leaves no folder.
                if (current) {
                    ++kept;
                } else {
                    save_case(scan, path, stamp);
                    std::ranges::for_each(scan.cautions,
                                          [&](const std::string& text) { log::warning("{}: {}", scan.id, text); });
                }
                if (options.pictures && (options.common.force || !fs::exists(picture))) {
                    draw_lungs(scan, picture);
                }
            });
            bar.update(static_cast<double>(++finished) / static_cast<double>(outcomes.size()));
        });
    }
    settle(sources, outcomes);
    if (const auto done = static_cast<std::size_t>(std::ranges::count(outcomes, Status::done, &Outcome::status));
        done > 0) {
        if (book.has_readings()) {
            write_reader_tables(options.out, options.common.force);
        }
        log::info("{} in {}{}", counted(done, "prepared case"), options.out.string(),
                  kept > 0 ? std::format(" ({} up to date already)", kept.load()) : "");
    }
    return outcomes;
}

}  // namespace nodulekit
