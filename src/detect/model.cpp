#include "nodulekit/detect/model.h"

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/library.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr std::string_view format_name = "nodulekit model";
constexpr int format_version = 1;

}  // namespace

std::string checksum_of(const fs::path& path) {
    // In pieces, since hashing the largest models on one thread takes as long as loading LibTorch.
    constexpr std::size_t piece_bytes = std::size_t{1} << 20;
    const MappedFile file(path);
    std::vector<std::string> pieces(file.text().size() / piece_bytes + 1);
    parallel_for(pieces.size(), [&](std::size_t i) {
        pieces[i] = std::to_string(stable_hash(file.text().substr(i * piece_bytes, piece_bytes)));
    });
    return std::format("{:016x}", stable_hash(join(pieces, " ")));
}

std::string ModelInfo::role_of(const std::string& series) const {
    for (const auto& [role, list] : {std::pair{"training", &training_series}, std::pair{"donor", &donor_series},
                                     std::pair{"validation", &validation_series}}) {
        if (std::ranges::contains(*list, series)) {
            return role;
        }
    }
    return "";
}

Model Model::open(const fs::path& folder) {
    const fs::path path = folder / model_info_file;
    if (!fs::exists(path)) {
        throw Error("{}: is not a model folder: it holds no {}", folder.string(), model_info_file);
    }
    const Json json = read_json(path);
    Model model;
    with_context(path.string(), [&] {
        require_format(json, format_name, format_version);
        const Json& cpm = json.at("validation_cpm");
        model.info = {config_from_json(json.at("config")),
                      json.at("operating_threshold"),
                      json.at("training_series"),
                      json.at("validation_series"),
                      json.at("donor_series"),
                      json.at("seed"),
                      json.at("step"),
                      cpm.is_null() ? std::nullopt : std::optional(cpm.get<double>()),
                      json.at("command")};
        if (const auto curve = json.find("calibration"); curve != json.end()) {
            model.info.calibration = {curve->at("slope"), curve->at("offset")};
        }
    });
    model.weights = TensorFile::open(folder / model_weights_file).tensors;
    model.fingerprint = std::format("{}{:016x}", checksum_of(folder / model_weights_file), stable_hash(to_text(json)));
    return model;
}

void Model::save(const fs::path& folder) const {
    const Json config = config_to_json(info.config);
    Json json{{"format", format_name},
              {"format_version", format_version},
              {"method", config.at("method")},
              {"config", config},
              {"preprocessing", {{"axes", "LPS"}, {"values", "HU, air below -1024"}, {"interpolation", "trilinear"}}},
              {"operating_threshold", info.threshold},
              {"training_series", info.training_series},
              {"validation_series", info.validation_series},
              {"donor_series", info.donor_series},
              {"seed", info.seed},
              {"step", info.step},
              {"validation_cpm", info.validation_cpm ? Json(*info.validation_cpm) : Json()},
              {"command", info.command}};
    if (info.calibration) {
        json["calibration"] = {{"slope", info.calibration->slope}, {"offset", info.calibration->offset}};
    }
    write_through(folder / model_info_file, [&](const fs::path& staged) {
        TensorFile{weights, {}}.save(staged.parent_path() / model_weights_file);
        write_file(staged, to_text(json, 2) + "\n");
    });
}

fs::path bundled_model(const std::string& name) { return shared_folder() / name; }

}  // namespace nodulekit
