#pragma once

#include <map>
#include <optional>

#include "support/support.h"

namespace nodulekit::test {

enum class Syntax { explicit_little, implicit_little, big_endian, rle, jpeg_lossless, jpeg_ls, jpeg_2000 };

/// How one slice is written.
struct SliceFile {
    std::string name;
    std::string series = "1.2.3.4";
    Syntax syntax = Syntax::explicit_little;
    double slope = 1;
    double intercept = -1024;
    bool is_signed = true;
    /// A stored value for the pixels outside the inscribed circle.
    std::optional<int> padding = std::nullopt;
    /// Further attributes by keyword; an empty value removes one.
    std::map<std::string, std::string> tags = {};
    bool skip = false;
};

constexpr const char* patient_name = "Phantom^Secret";
constexpr const char* study_date = "19991231";
constexpr const char* patient_id = "SECRET-ID-42";

/// Slice z is named "z.dcm" and has the UID "series.z" unless `vary` says otherwise.
void write_series(const CtVolume& volume, const fs::path& folder,
                  const std::function<void(int, SliceFile&)>& vary = {});

/// A grey picture of `width` columns, as CBIS-DDSM stores one: 16 bits, and no window.
void write_dicom_picture(const std::vector<std::uint16_t>& pixels, int width, const fs::path& path);

/// One Enhanced CT file, with the frames in descending order.
void write_multi_frame(const CtVolume& volume, const fs::path& path);

}  // namespace nodulekit::test
