#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace unet::data {

inline constexpr int64_t kMaxCodesBytes = int64_t{1} << 20;

/// The classes that a codes file lists. Its forms are in docs/data.md.
struct Codes {
  enum Form : uint8_t { kNames, kValues, kColours };

  Form form = kNames;
  std::vector<std::string> lines;  ///< As written, one for each class.
  std::vector<std::string> names;
  std::vector<int> values;  ///< Unless there are only names; a colour is 0xRRGGBB.
};

/// Throws InputError with the cause.
Codes parse_codes(std::string_view text);
Codes read_codes(const std::filesystem::path& path);

/// A whole text that is a mask value, from 0 to 65535.
std::optional<int> parse_value(std::string_view text);
/// A whole text that is `r g b` or `#rrggbb`.
std::optional<int> parse_colour(std::string_view text);

}  // namespace unet::data
