#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "nodulekit/base/config.h"
#include "nodulekit/base/tensor_file.h"

/// The library would cast any number to an integer, which is undefined for one such as 1e308.
template <class T>
struct nlohmann::adl_serializer<T, std::enable_if_t<std::is_integral_v<T>>> {
    template <class AnyJson>
    static void to_json(AnyJson& json, T value) {
        nlohmann::to_json(json, value);
    }

    template <class AnyJson>
    static void from_json(const AnyJson& json, T& value) {
        if (json.is_number_float()) {
            throw std::range_error("a whole number is needed in place of " + json.dump());
        }
        nlohmann::from_json(json, value);
    }
};

namespace nodulekit {

using Json = nlohmann::json;

/// Refuses nesting deeper than any of our files has, which could otherwise exhaust the stack.
Json parse_json(std::string_view text);
Json read_json(const fs::path& path);

/// Bytes that are not UTF-8, as a file name may hold, become U+FFFD.
std::string to_text(const Json& json, int indent = -1);

/// Our safetensors files keep all their metadata as one JSON object. It is empty for anyone else's file.
Json header_of(const TensorFile& file);
void set_header(TensorFile& file, const Json& header);

/// Refuses a stored file that a later release wrote, or that is of another kind.
void require_format(const Json& header, std::string_view format, int newest_version);

Json config_to_json(const Config& config);
Config config_from_json(const Json& json);

}  // namespace nodulekit
