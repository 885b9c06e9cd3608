#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "core/dtype.h"
#include "core/shape.h"

namespace unet {

/// Such as "512 B" or "1.50 GiB".
std::string format_bytes(int64_t bytes);

/// The values as text, with `separator` between them. Unlike fmt::join, it is quick to compile.
template <class Range>
std::string joined(const Range& values, std::string_view separator = ", ") {
  std::string text;
  for (std::string_view gap; const auto& value : values)
    text += fmt::format("{}{}", std::exchange(gap, separator), value);
  return text;
}

/// Replaces control characters, so that a name from a user's file stays on its line of a terminal.
std::string printable(std::string_view text);

/// Replaces the bytes that are not part of a UTF-8 character, which JSON and HTML cannot hold.
std::string as_utf8(const std::string& text);

/// One word for a shell, whatever it holds. It has no control character and is valid UTF-8.
std::string shell_word(const std::string& text);

}  // namespace unet

// Defined apart, or each file that formats one would compile most of fmt again.
template <>
struct fmt::formatter<unet::Shape> : formatter<std::string_view> {
  appender format(const unet::Shape& shape, format_context& out) const;
};

template <>
struct fmt::formatter<unet::Extent> : formatter<std::string_view> {
  appender format(const unet::Extent& extent, format_context& out) const;
};

template <>
struct fmt::formatter<unet::DType> : formatter<std::string_view> {
  appender format(unet::DType dtype, format_context& out) const;
};
