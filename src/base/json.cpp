#include "base/json.h"

#include "nodulekit/base/error.h"

namespace nodulekit {

Json parse_json(std::string_view text) {
    constexpr int max_depth = 32;
    try {
        return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
            if (depth > max_depth) {
                throw Error("its JSON is nested more than {} deep", int{max_depth});
            }
            return true;
        });
    } catch (const Json::parse_error& error) {
        throw Error("its JSON is damaged at byte {}", error.byte);
    }
}

Json read_json(const fs::path& path) {
    const std::string text = read_text(path, std::size_t{64} << 20);
    return with_context(path.string(), [&] { return parse_json(text); });
}

std::string to_text(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json header_of(const TensorFile& file) {
    const auto found = file.metadata.find("nodulekit");
    return found == file.metadata.end() ? Json::object() : parse_json(found->second);
}

void set_header(TensorFile& file, const Json& header) { file.metadata["nodulekit"] = to_text(header); }

void require_format(const Json& header, std::string_view format, int newest_version) {
    if (!header.is_object() || header.value("format", "") != format) {
        throw Error("is not a {}", format);
    }
    if (const int version = header.at("format_version"); version < 1 || version > newest_version) {
        throw Error("has format version {}, and this release reads up to {}; upgrade nodulekit", version,
                    newest_version);
    }
}

Json config_to_json(const Config& config) {
    Json json = Json::object();
    for (const auto& [key, value] : config.values()) {
        json[key] = std::visit([](const auto& held) { return Json(held); }, value);
    }
    return json;
}

Config config_from_json(const Json& json) {
    std::map<std::string, Config::Value> values;
    for (const auto& [key, value] : json.items()) {
        if (value.is_boolean()) {
            values[key] = value.get<bool>();
        } else if (value.is_string()) {
            values[key] = value.get<std::string>();
        } else if (value.is_array()) {
            values[key] = value.get<std::vector<double>>();
        } else {
            values[key] = value.get<double>();
        }
    }
    return Config(std::move(values));
}

}  // namespace nodulekit
