#include "nodulekit/pipeline/sources.h"

#include <map>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"
#include "nodulekit/data/case_file.h"
#include "pipeline/exports.h"

namespace nodulekit {
namespace {

/// The name without its ending, for a file that holds a whole volume.
std::optional<std::string> volume_stem(const fs::path& path) {
    const std::string name = path.filename().string();
    for (const std::string_view ending : {".mhd", ".mha", ".nii", ".nii.gz", ".nrrd", ".nhdr"}) {
        if (lower_case(name).ends_with(ending)) {
            return std::string(trim(name.substr(0, name.size() - ending.size())));  // As a table's cell would be.
        }
    }
    return std::nullopt;
}

std::string case_id(const fs::path& path) {
    try {
        return load_case(path).id;
    } catch (const Error&) {
        return path.stem().string();  // It fails in its turn, like any other damaged scan.
    }
}

std::vector<fs::path> files_of(const fs::path& input, const fs::path& output) {
    std::error_code failure;
    const fs::file_status status = fs::status(input, failure);
    if (failure) {
        throw Error("{}: {}", input.string(), failure.message());
    }
    if (!fs::is_directory(status)) {
        [[maybe_unused]] const MappedFile readable(input);
        return {input};
    }
    std::vector<fs::path> files = list_files(input, output);
    // Masks that would be taken for scans: our own label maps, and LUNA16's lungs.
    std::erase_if(files, [&](const fs::path& file) {
        const fs::path folder = file.parent_path();
        return file.string().ends_with(label_map_suffix) ||
               (folder.filename() == "seg-lungs-LUNA16" && !fs::equivalent(folder, input));
    });
    if (files.size() > max_input_files) {
        throw Error("{}: holds {} files, over the limit of {}", input.string(), files.size(), max_input_files);
    }
    return files;
}

void add_input(const fs::path& input, const fs::path& output, Xml xml, Sources& sources) {
    const std::size_t known = sources.scans.size() + sources.failures.size();
    const std::size_t known_xml = sources.xml_files.size();
    std::vector<fs::path> others;
    for (const fs::path& file : files_of(input, output)) {
        if (const std::optional<std::string> stem = volume_stem(file)) {
            sources.scans.push_back({*stem, file, std::nullopt});
        } else if (is_case_file(file)) {
            sources.scans.push_back({case_id(file), file, std::nullopt});
        } else {
            (lower_case(file.extension().string()) == ".xml" ? sources.xml_files : others).push_back(file);
        }
    }
    DicomIndex index = index_dicom(others);
    for (DicomSeries& series : index.series) {
        sources.scans.push_back({series.uid, series.folder, std::move(series)});
    }
    for (const LeftOut& files : index.left_out) {
        if (files.is_failure) {
            sources.failures.push_back({files.folder.string(), Status::failed, files.reason});
        }
    }
    const bool gives_labels = xml == Xml::wanted && sources.xml_files.size() > known_xml;
    if (sources.scans.size() + sources.failures.size() == known && !gives_labels) {
        if (!index.left_out.empty()) {
            throw Error("{}", index.left_out.front().reason);
        }
        throw Error("{}: {} DICOM, MetaImage, NIfTI or NRRD scan or prepared case", input.string(),
                    fs::is_directory(input) ? "holds no" : "is not a");
    }
    for (const LeftOut& files : index.left_out) {
        if (!files.is_failure) {
            log::info("skipped {}", files.reason);
        }
    }
}

/// Findings are keyed by id, so a second scan under one id cannot be told from the first.
void drop_repeated_ids(Sources& sources) {
    std::map<std::string, fs::path> first_path;
    std::erase_if(sources.scans, [&](const ScanSource& source) {
        const auto [first, is_new] = first_path.try_emplace(source.id, source.path);
        if (!is_new && fs::weakly_canonical(first->second) != fs::weakly_canonical(source.path)) {
            sources.failures.push_back({source.path.string(), Status::failed,
                                        std::format("{}: has the id '{}', as {} has; rename one, or run them apart",
                                                    source.path.string(), source.id, first->second.string())});
        }
        return !is_new;
    });
}

}  // namespace

bool ScanSource::is_prepared() const { return !dicom && !volume_stem(path); }

std::string ScanSource::stamp() const {
    std::vector<fs::path> files{path, fs::path(path).replace_extension(".raw"),
                                fs::path(path).replace_extension(".zraw")};
    if (dicom) {
        files.clear();
        std::ranges::transform(dicom->slices, std::back_inserter(files), &DicomSlice::file);
    }
    std::string facts;
    for (const fs::path& file : files) {
        std::error_code absent;
        facts += std::format("{} {} ", fs::file_size(file, absent),
                             fs::last_write_time(file, absent).time_since_epoch().count());
    }
    return std::format("{:016x}", stable_hash(facts));
}

Sources find_sources(std::span<const fs::path> inputs, const fs::path& output, Xml xml) {
    const Stopwatch clock;
    Sources sources;
    for (const fs::path& input : inputs) {
        try {
            add_input(input, output, xml, sources);
        } catch (const std::exception& error) {
            sources.failures.push_back({input.string(), Status::failed, error.what()});
        }
    }
    if (sources.scans.empty() && sources.failures.empty()) {
        throw Error("{}: holds XML but no scan", inputs.front().string());
    }
    drop_repeated_ids(sources);
    log::debug("found {} in {:.3f} s", counted(sources.scans.size(), "scan"), clock.seconds());
    return sources;
}

}  // namespace nodulekit
