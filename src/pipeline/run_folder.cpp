#include "pipeline/run_folder.h"

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/detect/model.h"

namespace nodulekit {
namespace {

constexpr std::array run_files{model_info_file,
                               model_weights_file,
                               "metrics.csv",
                               "loss.svg",
                               "test_series.csv",
                               "checkpoints/last.safetensors",
                               "checkpoints/best.safetensors"};

}  // namespace

void refuse_to_overwrite_run(const fs::path& folder, bool resume, bool force) {
    const bool has_checkpoint = fs::exists(folder / "checkpoints");
    if (force || (resume && has_checkpoint)) {
        return;
    }
    for (const char* name : run_files) {
        if (fs::exists(folder / name)) {
            throw Error("{}: already exists; pass {}--force to start again", (folder / name).string(),
                        has_checkpoint ? "--resume to go on, or " : "");
        }
    }
}

FolderLock claim_run_folder(const fs::path& folder, bool resume) {
    FolderLock lock(folder);
    if (!resume) {
        std::ranges::for_each(run_files, [&](const char* name) { fs::remove(folder / name); });
    }
    fs::create_directories(folder / "checkpoints");
    return lock;
}

std::map<std::string, std::string> identity_of(const Config& config, std::uint64_t seed) {
    std::map<std::string, std::string> identity{{"--seed", std::to_string(seed)}};
    const Json values = config_to_json(config);
    for (const auto& item : values.items()) {
        identity[item.key()] = to_text(item.value());
    }
    return identity;
}

}  // namespace nodulekit
