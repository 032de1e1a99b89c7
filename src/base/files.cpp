#include "nodulekit/base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <set>
#include <system_error>

#include "nodulekit/base/error.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

[[noreturn]] void throw_system_error(const fs::path& path) {
    throw Error("{}: {}", path.string(), std::generic_category().message(errno));
}

std::shared_ptr<const int> open_file(const fs::path& path, int flags) {
    const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        throw_system_error(path);
    }
    return {new int(descriptor), [](const int* owned) {
                close(*owned);
                delete owned;
            }};
}

void list_into(const fs::path& folder, std::set<fs::path>& visited, std::vector<fs::path>& files) {
    if (!visited.insert(fs::canonical(folder)).second) {
        return;
    }
    std::error_code failure;
    const fs::directory_iterator entries(folder, failure);
    if (failure) {
        throw Error("{}: {}", folder.string(), failure.message());
    }
    for (const fs::directory_entry& entry : entries) {
        if (entry.path().filename().string().starts_with('.')) {
            continue;
        }
        if (entry.is_directory(failure)) {
            list_into(entry.path(), visited, files);
        } else if (!entry.is_other(failure)) {  // A dangling link stays, so that its reader can name it.
            files.push_back(entry.path());
        }
    }
}

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
    const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
    if (!fs::is_regular_file(path)) {
        throw Error("{}: is not a file", path.string());
    }
    size_ = static_cast<std::size_t>(lseek(*file, 0, SEEK_END));
    if (size_ == 0) {
        return;
    }
    void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, *file, 0);
    if (address == MAP_FAILED) {
        throw_system_error(path);
    }
    bytes_.reset(static_cast<char*>(address), [size = size_](char* bytes) { munmap(bytes, size); });
}

std::string read_text(const fs::path& path, std::size_t limit_bytes) {
    const auto file = open_file(path, O_RDONLY);
    const bool sized = fs::is_regular_file(path);  // A pipe, as in <(cut ...), is measured as it is read.
    std::size_t size = sized ? fs::file_size(path) : 0;
    std::string text;
    std::string block(std::size_t{1} << 18, '\0');
    while (size <= limit_bytes) {
        const ssize_t count = read(*file, block.data(), block.size());
        if (count < 0) {
            throw_system_error(path);
        }
        if (count == 0) {
            return text;
        }
        text.reserve(size);
        size = std::max(size, text.append(block, 0, static_cast<std::size_t>(count)).size());
    }
    throw Error("{}: is larger than the limit of {} MB", path.string(), limit_bytes >> 20);
}

void write_through(const fs::path& path, const std::function<void(const fs::path&)>& write) {
    // A fixed, hidden name: the next attempt clears what a killed one left, and no listing shows it.
    const fs::path staging = path.parent_path() / std::format(".{}.partial", path.filename().string());
    const fs::path staged = staging / path.filename();
    std::error_code failure;
    fs::remove_all(staging, failure);
    if (fs::create_directories(staging, failure); failure) {
        throw Error("{}: cannot be written: {}", path.string(), failure.message());
    }
    try {
        write(staged);
        for (const fs::path& companion : list_files(staging)) {
            if (companion != staged) {
                fs::rename(companion, path.parent_path() / companion.filename());
            }
        }
        fs::rename(staged, path);
    } catch (...) {
        fs::remove_all(staging, failure);
        throw;
    }
    fs::remove(staging, failure);
}

void write_file(const fs::path& path, std::span<const std::string_view> parts) {
    write_through(path, [&](const fs::path& staged) {
        const auto file = open_file(staged, O_WRONLY | O_CREAT | O_TRUNC);
        for (std::string_view rest : parts) {
            while (!rest.empty()) {
                const ssize_t count = write(*file, rest.data(), rest.size());
                if (count < 0) {
                    throw_system_error(path);
                }
                rest.remove_prefix(static_cast<std::size_t>(count));
            }
        }
        if (fdatasync(*file) != 0) {  // Network file systems report a full disk only here.
            throw_system_error(path);
        }
    });
}

void write_file(const fs::path& path, std::string_view text) { write_file(path, std::span(&text, 1)); }

void refuse_overwrite(const fs::path& path, bool force) {
    if (!force && fs::exists(path)) {
        throw Error("{}: already exists; pass --force to replace it", path.string());
    }
}

std::vector<fs::path> list_files(const fs::path& folder, const fs::path& passed_over) {
    std::set<fs::path> visited;
    if (std::error_code absent; fs::exists(passed_over, absent) && !fs::equivalent(passed_over, folder, absent)) {
        visited.insert(fs::canonical(passed_over));
    }
    std::vector<fs::path> files;
    list_into(folder, visited, files);
    std::ranges::sort(files);
    return files;
}

std::string file_name_for(std::string_view id) {
    const std::string name =
        percent_encoded(id, [](unsigned char c) { return std::iscntrl(c) == 0 && c != '/' && c != '\\' && c != '%'; });
    return name.starts_with('.') ? "%2E" + name.substr(1) : name;
}

FolderLock::FolderLock(const fs::path& folder, Wait wait) {
    std::error_code failure;
    if (fs::create_directories(folder, failure); failure) {
        throw Error("{}: cannot be made a folder: {}", folder.string(), failure.message());
    }
    descriptor_ = open_file(folder, O_RDONLY | O_DIRECTORY);
    // Other errors mean a file system without locks, which is no reason to refuse the work.
    if (flock(*descriptor_, wait == Wait::yes ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw Error("{}: another nodulekit process is writing to this folder", folder.string());
    }
}

}  // namespace nodulekit
