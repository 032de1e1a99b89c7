#include "retinanet/pytorch_file.h"

#include <caffe2/serialize/in_memory_adapter.h>
#include <caffe2/serialize/inline_container.h>

#include "base/json.h"
#include "nodulekit/base/error.h"

namespace nodulekit::retinanet {
namespace {

constexpr std::size_t max_pickle_bytes = std::size_t{1} << 20;
constexpr std::size_t max_name_bytes = 256;
constexpr std::size_t max_record_bytes = std::size_t{1} << 30;

/// The opcodes of pickle's protocol 2 that a state dict uses. A call becomes {"call": [name, arguments]}.
class Unpickler {
public:
    explicit Unpickler(std::string_view pickle) : rest_(pickle) {}

    Json read() {
        for (char opcode = take(1)[0]; opcode != '.'; opcode = take(1)[0]) {
            obey(opcode);
        }
        return pop();
    }

private:
    std::string_view take(std::size_t count) {
        if (count > rest_.size()) {
            throw Error("its pickle is cut short");
        }
        return std::exchange(rest_, rest_.substr(count)).substr(0, count);
    }

    template <class Number>
    Number number() {
        Number value{};
        take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }

    std::string line() {
        const std::string_view text = take(rest_.find('\n'));
        take(1);
        return std::string(text);
    }

    Json& top() {
        if (stack_.empty()) {
            throw Error("its pickle is damaged");
        }
        return stack_.back();
    }

    Json pop() {
        Json value = std::move(top());
        stack_.pop_back();
        return value;
    }

    Json::array_t pop_many(std::size_t count) {
        Json::array_t items;
        std::generate_n(std::back_inserter(items), count, [&] { return pop(); });
        std::ranges::reverse(items);
        return items;
    }

    Json::array_t pop_marked() {
        const std::size_t mark = marks_.at(marks_.size() - 1);
        marks_.pop_back();
        return pop_many(stack_.size() - mark);
    }

    void set_items(Json::array_t items) {
        for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
            if (items[i].is_string()) {
                top()[items[i].get<std::string>()] = std::move(items[i + 1]);
            }
        }
    }

    /// Only names are kept, so that a few bytes cannot ask for many copies of something large.
    void remember(std::uint32_t place) {
        if (top().is_string() && top().get_ref<const std::string&>().size() <= max_name_bytes) {
            names_[place] = top();
        }
    }

    void call(Json::array_t parts) {
        Json& result = stack_.emplace_back(Json::object());
        if (parts[0] != "collections.OrderedDict") {
            result["call"] = std::move(parts);
        }
    }

    void obey(char opcode) {
        // clang-format off
        switch (opcode) {
            case '\x80': take(1); break;
            case '(': marks_.push_back(stack_.size()); break;
            case 'c': stack_.emplace_back(line()); top() = top().get<std::string>() + "." + line(); break;
            case 'X': stack_.emplace_back(take(number<std::uint32_t>())); break;
            case 'K': stack_.emplace_back(number<std::uint8_t>()); break;
            case 'M': stack_.emplace_back(number<std::uint16_t>()); break;
            case 'J': stack_.emplace_back(number<std::int32_t>()); break;
            case 'G': take(sizeof(double)); [[fallthrough]];
            case 'N': case '\x88': case '\x89': case ']': stack_.emplace_back(); break;
            case '}': stack_.push_back(Json::object()); break;
            case ')': stack_.push_back(Json::array()); break;
            case '\x85': case '\x86': case '\x87': stack_.emplace_back(pop_many(static_cast<std::size_t>(opcode - '\x84'))); break;
            case 't': stack_.emplace_back(pop_marked()); break;
            case 'q': remember(number<std::uint8_t>()); break;
            case 'r': remember(number<std::uint32_t>()); break;
            case 'h': stack_.push_back(names_[number<std::uint8_t>()]); break;
            case 'j': stack_.push_back(names_[number<std::uint32_t>()]); break;
            case 's': set_items(pop_many(2)); break;
            case 'u': set_items(pop_marked()); break;
            case 'a': case 'b': pop(); break;
            case 'e': pop_marked(); break;
            case 'R': call(pop_many(2)); break;
            case 'Q': break;
            default: throw Error("holds more than a state dict; save the network's state_dict() alone");
        }
        // clang-format on
    }

    std::string_view rest_;
    std::vector<Json> stack_;
    std::vector<std::size_t> marks_;
    std::map<std::uint32_t, Json> names_;
};

using caffe2::serialize::PyTorchStreamReader;

at::Tensor record_of(PyTorchStreamReader& archive, const std::string& name, std::size_t limit) {
    if (!archive.hasRecord(name) || archive.getRecordSize(name) > limit) {
        throw Error("its part {} is missing or too large", name);
    }
    at::Tensor bytes = at::empty({static_cast<std::int64_t>(archive.getRecordSize(name))}, at::kByte);
    archive.getRecord(name, bytes.data_ptr(), bytes.nbytes());
    return bytes;
}

}  // namespace

nn::NamedTensors read_state_dict(std::string_view bytes) {
    if (!bytes.starts_with("PK\3\4")) {
        throw Error("is not a file that torch.save wrote, in PyTorch 1.6 or later");
    }
    PyTorchStreamReader archive(std::make_shared<caffe2::serialize::MemoryReadAdapter>(bytes.data(), bytes.size()));
    const at::Tensor pickle = record_of(archive, "data.pkl", max_pickle_bytes);
    const Json saved = Unpickler({static_cast<const char*>(pickle.data_ptr()), pickle.nbytes()}).read();
    nn::NamedTensors tensors;
    std::map<std::string, at::Tensor> storages;
    for (const auto& item : (saved.contains("model") ? saved["model"] : saved).items()) {
        if (!item.value().contains("call") || item.value()["call"].at(0) != "torch._utils._rebuild_tensor_v2") {
            throw Error("is no state dict: its entry '{}' is no tensor", item.key());
        }
        // (storage, offset, shape, strides, ...), where storage is ("storage", type, record, device, size).
        const Json& arguments = item.value()["call"].at(1);
        const std::string type = arguments.at(0).at(1);
        if (type == "torch.FloatStorage") {
            const std::string record = "data/" + arguments.at(0).at(2).get<std::string>();
            if (!storages.contains(record)) {
                storages[record] = record_of(archive, record, max_record_bytes).view(at::kFloat);
            }
            tensors[item.key()] = storages[record].as_strided(arguments.at(2).get<std::vector<std::int64_t>>(),
                                                              arguments.at(3).get<std::vector<std::int64_t>>(),
                                                              arguments.at(1).get<std::int64_t>());
        } else if (type != "torch.LongStorage") {  // Those count a norm's batches.
            throw Error("tensor {} is in a {}; save the weights in fp32", item.key(), type);
        }
    }
    return tensors;
}

}  // namespace nodulekit::retinanet
