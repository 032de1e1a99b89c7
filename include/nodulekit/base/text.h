#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nodulekit {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

/// The finite number that the whole of `text` spells, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// "1 scan", "2 scans".
std::string counted(std::size_t count, std::string_view noun);

/// Control characters become spaces, so that a file name cannot break a line or drive the terminal.
std::string printable(std::string_view text);

/// Printable, and safe as the text or a quoted attribute of HTML or SVG.
std::string markup_text(std::string_view text);

/// `text` with %XX for each byte that is not `kept`.
std::string percent_encoded(std::string_view text, const std::function<bool(unsigned char)>& kept);

/// The candidate that is the fewest edits away from `word`.
std::string nearest_word(std::string_view word, std::span<const std::string> candidates);

/// A hash that is the same on every machine and in every release (FNV-1a).
std::uint64_t stable_hash(std::string_view bytes);

}  // namespace nodulekit
