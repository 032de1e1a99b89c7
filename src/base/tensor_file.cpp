#include "nodulekit/base/tensor_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/json.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/memory.h"

namespace nodulekit {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr std::size_t max_header_bytes = std::size_t{100} << 20;
constexpr std::array<std::string_view, 4> type_names{"U8", "I16", "I64", "F32"};
constexpr std::array<std::size_t, 4> type_bytes{1, 2, 8, 4};

std::size_t bytes_per_element(ElementType type) { return type_bytes.at(static_cast<std::size_t>(type)); }

StoredTensor locate_tensor(const Json& entry, const MappedFile& file, std::size_t data_start) {
    const auto type_name = entry.at("dtype").get<std::string>();
    const auto* type = std::ranges::find(type_names, type_name);
    if (type == type_names.end()) {
        throw Error("its type {} is not supported", type_name);
    }
    StoredTensor tensor{static_cast<ElementType>(type - type_names.begin()), entry.at("shape"), nullptr};
    const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
    if (begin > end || end > file.text().size() - data_start) {
        throw Error("the file ends before its data does");
    }
    if (tensor.byte_count() != end - begin) {
        throw Error("its shape and its place in the file disagree");
    }
    tensor.data = file.share(data_start + begin);
    // Early writers of the format did not pad the header, and many published weights are theirs.
    if ((data_start + begin) % bytes_per_element(tensor.type) != 0) {
        const std::shared_ptr<void> unaligned = std::exchange(tensor.data, allocate_bytes(end - begin));
        std::memcpy(tensor.data.get(), unaligned.get(), end - begin);
    }
    return tensor;
}

}  // namespace

std::size_t StoredTensor::byte_count() const {
    std::size_t count = bytes_per_element(type);
    for (const std::int64_t extent : shape) {
        if (extent < 0 || __builtin_mul_overflow(count, extent, &count)) {
            throw Error("its shape is impossible");
        }
    }
    return count;
}

TensorFile TensorFile::open(const fs::path& path) {
    const MappedFile file(path);
    return with_context(path.string(), [&] {
        const std::string_view bytes = file.text();
        std::uint64_t header_bytes = 0;
        if (bytes.size() > length_bytes) {
            std::memcpy(&header_bytes, bytes.data(), length_bytes);
        }
        if (header_bytes == 0 || header_bytes > std::min(max_header_bytes, bytes.size() - length_bytes)) {
            throw Error("is not a safetensors file, or is cut short");
        }
        const Json header = parse_json(bytes.substr(length_bytes, header_bytes));
        TensorFile result;
        std::size_t unclaimed = bytes.size();
        for (const auto& item : header.items()) {
            if (item.key() == "__metadata__") {
                result.metadata = item.value();
            } else {
                result.tensors[item.key()] = with_context("tensor " + item.key(), [&] {
                    return locate_tensor(item.value(), file, length_bytes + header_bytes);
                });
                if (__builtin_sub_overflow(unclaimed, result.tensors[item.key()].byte_count(), &unclaimed)) {
                    throw Error("its tensors overlap");
                }
            }
        }
        return result;
    });
}

void TensorFile::save(const fs::path& path) const {
    // The format allows no padding, so the widest elements go first to keep every tensor aligned.
    std::vector<std::pair<std::string, StoredTensor>> ordered(tensors.begin(), tensors.end());
    std::ranges::stable_sort(ordered, std::greater{},
                             [](const auto& entry) { return bytes_per_element(entry.second.type); });

    Json header = Json::object();
    if (!metadata.empty()) {
        header["__metadata__"] = metadata;
    }
    std::vector<std::string_view> parts(2);
    std::size_t offset = 0;
    for (const auto& [name, tensor] : ordered) {
        header[name] = {{"dtype", type_names.at(static_cast<std::size_t>(tensor.type))},
                        {"shape", tensor.shape},
                        {"data_offsets", {offset, offset + tensor.byte_count()}}};
        parts.emplace_back(static_cast<const char*>(tensor.data.get()), tensor.byte_count());
        offset += tensor.byte_count();
    }
    std::string text = to_text(header);
    text.resize((text.size() + length_bytes - 1) / length_bytes * length_bytes, ' ');
    const auto length = std::bit_cast<std::array<char, length_bytes>>(std::uint64_t{text.size()});
    parts[0] = {length.data(), length.size()};
    parts[1] = text;
    write_file(path, parts);
}

}  // namespace nodulekit
