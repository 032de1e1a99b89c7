#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nodulekit {

namespace fs = std::filesystem;

/// A file's bytes, read from disk only as they are touched. Changes to them never reach the file.
class MappedFile {
public:
    explicit MappedFile(const fs::path& path);

    [[nodiscard]] std::string_view text() const { return {bytes_.get(), size_}; }
    /// Keeps the mapping alive for as long as the result lives.
    [[nodiscard]] std::shared_ptr<char> share(std::size_t offset) const { return {bytes_, bytes_.get() + offset}; }

private:
    std::shared_ptr<char> bytes_;
    std::size_t size_ = 0;
};

/// Refuses a file of more than `limit_bytes` before reading it.
std::string read_text(const fs::path& path, std::size_t limit_bytes);

/// Writes under a temporary name, then renames: `path` is never seen half written.
void write_file(const fs::path& path, std::span<const std::string_view> parts);
void write_file(const fs::path& path, std::string_view text);

/// The same guarantee for a library that writes by name. It may write several files into the folder of the path that
/// it is given (a header and its voxels); `path` itself appears last.
void write_through(const fs::path& path, const std::function<void(const fs::path&)>& write);

void refuse_overwrite(const fs::path& path, bool force);

/// Every file under `folder`, sorted. Links are followed; hidden entries and the subfolder `passed_over` are left out.
std::vector<fs::path> list_files(const fs::path& folder, const fs::path& passed_over = {});

/// `id` as a file name that cannot leave its folder. Different ids give different names.
std::string file_name_for(std::string_view id);

/// Holds a folder against other nodulekit processes until it is destroyed or the process ends.
class FolderLock {
public:
    enum class Wait { no, yes };

    explicit FolderLock(const fs::path& folder, Wait wait = Wait::no);

private:
    std::shared_ptr<const int> descriptor_;
};

}  // namespace nodulekit
