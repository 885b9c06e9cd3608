#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace unet::data {

inline constexpr int64_t kMaxTextBytes = int64_t{1} << 30;

/// Throws InputError if the file is past the limit, or unreadable.
std::string read_text_file(const std::filesystem::path& path, int64_t max_bytes = kMaxTextBytes);

std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t");

/// The pieces between separators, trimmed, without the empty ones.
std::vector<std::string> pieces(std::string_view text, std::string_view separators);

/// The same for the lines of a text, which may start with a byte order mark.
std::vector<std::string> lines_of(std::string_view text);

/// A whole text that is a finite number.
std::optional<double> parse_finite(std::string_view text);

}  // namespace unet::data
