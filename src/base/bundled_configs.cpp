#include <algorithm>

#include "nodulekit/base/config.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/library.h"
#include "nodulekit/base/text.h"

namespace nodulekit {

std::vector<std::string> bundled_configs(std::string_view ending) {
    const fs::path folder = shared_folder() / "configs";
    std::vector<std::string> names;
    for (const fs::path& file : list_files(folder)) {
        if (file.extension() == ending) {
            names.push_back(file.lexically_relative(folder).replace_extension());
        }
    }
    return names;
}

fs::path find_config(const fs::path& name, const fs::path& beside, std::string_view ending) {
    fs::path own = beside / name;
    // A folder does not count, since a model is often named after its config.
    if (name.has_extension() || name.is_absolute() || (fs::exists(own) && !fs::is_directory(own))) {
        return own;
    }
    const std::vector<std::string> names = bundled_configs(ending);
    if (!std::ranges::contains(names, name.string())) {
        throw UsageError("{}: is neither a file nor a bundled config; did you mean '{}'?", name.string(),
                         nearest_word(name.string(), names));
    }
    return (shared_folder() / "configs" / name) += ending;
}

}  // namespace nodulekit
