#pragma once

#include <filesystem>
#include <functional>
#include <utility>

/// Heavy dependencies live in libraries of their own, which are loaded only when a command needs them.
namespace nodulekit {

constexpr const char* methods_library = "libnodulekit_methods.so";
constexpr const char* hub_library = "libnodulekit_hub.so";
constexpr const char* mpi_library = "libnodulekit_mpi.so";

void load_library(const char* name);

/// Where the bundled models, the configs and the DICOM dictionary are installed.
std::filesystem::path shared_folder();

/// A function that such a library supplies as it loads. Calling it loads the library.
template <class Signature>
class Supplied {
public:
    explicit Supplied(const char* library) : library_(library) {}

    /// Returns a value, so that it can initialise a constant at namespace scope.
    bool supply(std::function<Signature> function) {
        function_ = std::move(function);
        return true;
    }

    template <class... Arguments>
    auto operator()(Arguments&&... arguments) const {
        load_library(library_);
        return function_(std::forward<Arguments>(arguments)...);
    }

private:
    const char* library_;
    std::function<Signature> function_;
};

}  // namespace nodulekit
