#include "nodulekit/tasks/hub.h"

#include <curl/curl.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <regex>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr curl_off_t max_download_bytes = curl_off_t{4} << 30;
constexpr long patience_s = 60;

/// Empty where it is not set.
std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

fs::path cache_folder() {
    const std::string chosen = variable("XDG_CACHE_HOME");
    return (chosen.empty() ? fs::path(variable("HOME")) / ".cache" : fs::path(chosen)) / "nodulekit";
}

std::string sha256_of(const fs::path& path) {
    const MappedFile file(path);
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const unsigned char*>(file.text().data()), file.text().size(), digest.data());
    std::string hex;
    std::ranges::for_each(digest, [&](unsigned char byte) { hex += std::format("{:02x}", byte); });
    return hex;
}

/// One transfer, from an address that may redirect.
class Request {
public:
    explicit Request(const std::string& address) {
        set(CURLOPT_URL, address.c_str());
        set(CURLOPT_PROTOCOLS_STR, address.starts_with("http:") ? "http,https" : "https");
        set(CURLOPT_FOLLOWLOCATION, 1L);
        set(CURLOPT_FAILONERROR, 1L);
        set(CURLOPT_MAXFILESIZE_LARGE, max_download_bytes);
        set(CURLOPT_CONNECTTIMEOUT, patience_s);
        set(CURLOPT_LOW_SPEED_LIMIT, 1L);
        set(CURLOPT_LOW_SPEED_TIME, patience_s);
        if (const std::string authorities = variable("SSL_CERT_FILE"); !authorities.empty()) {
            set(CURLOPT_CAINFO, authorities.c_str());
        }
    }

    template <class Value>
    void set(CURLoption option, Value value) {
        curl_easy_setopt(handle(), option, value);
    }

    void perform() const {
        const CURLcode result = curl_easy_perform(handle());
        if (long status = 0; result == CURLE_HTTP_RETURNED_ERROR) {
            curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
            throw Error("the model hub answered {}: it has no such model, or will not serve it", status);
        }
        if (result != CURLE_OK) {
            throw Error("could not be downloaded from the model hub: {}", curl_easy_strerror(result));
        }
    }

    [[nodiscard]] CURL* handle() const { return handle_.get(); }

private:
    std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

/// The hub names a file's SHA-256 before it redirects to a store, whose own tag may be another hash.
std::string announced_sha256(const std::string& address) {
    constexpr int most_redirects = 8;
    Request request(address);
    request.set(CURLOPT_NOBODY, 1L);
    request.perform();
    for (const char* name : {"X-Linked-ETag", "ETag"}) {
        for (int hop = 0; hop <= most_redirects; ++hop) {
            curl_header* header = nullptr;
            std::cmatch hash;
            if (curl_easy_header(request.handle(), name, 0, CURLH_HEADER, hop, &header) == CURLHE_OK &&
                std::regex_search(header->value, hash, std::regex("[0-9a-f]{64}"))) {
                return hash.str();
            }
        }
    }
    throw Error("the hub gave no SHA-256 to check the file against");
}

int show_progress(void* bar, curl_off_t total, curl_off_t done, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    static_cast<ProgressBar*>(bar)->update(total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 0);
    return 0;
}

void download(const std::string& address, const fs::path& path) {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wb"), std::fclose);
    if (!file) {
        throw Error("{}: cannot be written", path.string());
    }
    ProgressBar bar("downloading");
    Request request(address);
    request.set(CURLOPT_WRITEDATA, file.get());
    request.set(CURLOPT_NOPROGRESS, 0L);
    request.set(CURLOPT_XFERINFOFUNCTION, show_progress);
    request.set(CURLOPT_XFERINFODATA, &bar);
    request.perform();
}

fs::path fetch(const std::string& repository, const std::string& file) {
    const fs::path path = cache_folder() / repository / file;
    const fs::path checksum = path.string() + ".sha256";
    const FolderLock lock(path.parent_path(), FolderLock::Wait::yes);  // The jobs of an array download it once.
    if (fs::exists(path) && fs::exists(checksum) && read_text(checksum, 1 << 20) == sha256_of(path)) {
        return path;
    }
    const std::string mirror = variable("HF_ENDPOINT");
    const std::string address =
        std::format("{}/{}/resolve/main/{}", mirror.empty() ? "https://huggingface.co" : mirror, repository, file);
    const std::string expected = announced_sha256(address);
    log::info("downloading {} to {}", repository, path.string());
    write_through(path, [&](const fs::path& staged) {
        download(address, staged);
        if (sha256_of(staged) != expected) {
            throw Error("the download does not match the hub's SHA-256; try again");
        }
        write_file(checksum, expected);
    });
    return path;
}

[[maybe_unused]] const bool supplied =
    fetch_from_hub.supply([](const std::string& repository, const std::string& file) {
        return with_context(repository, [&] { return fetch(repository, file); });
    });

}  // namespace
}  // namespace nodulekit
