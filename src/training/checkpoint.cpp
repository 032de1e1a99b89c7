#include "nodulekit/training/checkpoint.h"

#include <set>

#include "data/json_types.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"

namespace nodulekit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Moment, step, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MetricsRow, moment, learning_rate, steps, loss_sums, validation_cpm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunState, identity, now, last_validation, last_mining, mining_round,
                                                best_cpm, metrics, validation_losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HardNegative, case_index, finding)

namespace {

constexpr std::string_view format_name = "nodulekit checkpoint";
constexpr int format_version = 1;

}  // namespace

Checkpoint Checkpoint::open(const fs::path& path, std::size_t case_count) {
    TensorFile file = TensorFile::open(path);
    return with_context(path.string(), [&] {
        const Json header = header_of(file);
        require_format(header, format_name, format_version);
        Checkpoint checkpoint{header.at("run"), header.at("hard_negatives"), std::move(file.tensors)};
        if (std::ranges::any_of(checkpoint.hard_negatives,
                                [&](const HardNegative& n) { return n.case_index >= case_count; })) {
            throw Error("was made with more training scans than there are now");
        }
        return checkpoint;
    });
}

void Checkpoint::save(const fs::path& path) const {
    const Json header{
        {"format", format_name}, {"format_version", format_version}, {"run", run}, {"hard_negatives", hard_negatives}};
    TensorFile file{tensors, {}};
    set_header(file, header);
    file.save(path);
}

void require_same_run(const std::map<std::string, std::string>& stored,
                      const std::map<std::string, std::string>& wanted) {
    const std::set<std::string> free{"train.max_steps", "train.max_minutes", "train.learning_rate", "train.prefetch",
                                     "train.checkpoint_seconds"};
    for (const auto& [key, before] : stored) {
        const auto now = wanted.find(key);
        if (now == wanted.end() || now->second == before) {
            continue;
        }
        if (!free.contains(key)) {
            throw UsageError("--resume: {} was {} and is now {}; restore it, or start again with --force", key, before,
                             now->second);
        }
        log::info("{} changes from {} to {}", key, before, now->second);
    }
}

}  // namespace nodulekit
