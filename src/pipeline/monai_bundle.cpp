#include "pipeline/monai_bundle.h"

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/text.h"
#include "nodulekit/tasks/hub.h"

namespace nodulekit {
namespace {

constexpr const char* hub_name = "MONAI/lung_nodule_ct_detection";
constexpr const char* weights_in_bundle = "models/model.pt";

/// MONAI 1.6 moved its anchors by half a cell. Weights from before then would put every box 2 mm or more astray.
bool has_centred_anchors(const fs::path& weights) {
    const fs::path metadata = fs::absolute(weights).parent_path().parent_path() / "configs/metadata.json";
    if (!fs::exists(metadata)) {
        return true;
    }
    const Json json = read_json(metadata);
    return with_context(metadata.string(), [&] {
        const std::string version = json.at("monai_version");
        const std::vector<std::string_view> parts = split(version, '.');
        return std::pair(parse_number(parts.at(0)).value_or(0), parse_number(parts.at(1)).value_or(0)) >=
               std::pair(1.0, 6.0);
    });
}

Model model_of(const fs::path& weights, bool centred_anchors) {
    const MappedFile file(weights);
    Model model;
    model.info.config = Config({{"method", std::string("retinanet")}, {"anchors.centred", centred_anchors}});
    // Only the library that holds LibTorch can unpack it.
    model.weights["model.pt"] = {ElementType::u8, {std::ssize(file.text())}, file.share(0)};
    model.fingerprint = std::format("{} {}", checksum_of(weights), centred_anchors);
    log::info("MONAI's published weights were trained on LUNA16, so their score on LIDC-IDRI scans is an upper bound");
    return model;
}

}  // namespace

std::optional<Model> open_monai_bundle(const fs::path& chosen) {
    if (chosen == hub_name && !fs::exists(chosen)) {
        return model_of(fetch_from_hub(hub_name, weights_in_bundle), false);
    }
    for (const fs::path& weights : {chosen, chosen / "model.pt", chosen / weights_in_bundle}) {
        if (weights.extension() == ".pt" && fs::is_regular_file(weights) && !fs::exists(chosen / model_info_file)) {
            return model_of(weights, has_centred_anchors(weights));
        }
    }
    return std::nullopt;
}

}  // namespace nodulekit
