#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/dtype.h"
#include "core/shape.h"

namespace unet {

/// Such as "512 B" or "1.50 GiB".
std::string format_bytes(int64_t bytes);

/// Replaces control characters, so that a name from a user's file stays on its line of a terminal.
std::string printable(std::string_view text);

/// Replaces the bytes that are not part of a UTF-8 character, which JSON and HTML cannot hold.
std::string as_utf8(const std::string& text);

/// One word for a shell, whatever it holds. It has no control character and is valid UTF-8.
std::string shell_word(const std::string& text);

}  // namespace unet

template <>
struct fmt::formatter<unet::Shape> : formatter<std::string_view> {
  auto format(const unet::Shape& s, format_context& out) const {
    return fmt::format_to(out.out(), "[{}, {}, {}, {}]", s.n, s.h, s.w, s.c);
  }
};

template <>
struct fmt::formatter<unet::Extent> : formatter<std::string_view> {
  auto format(const unet::Extent& extent, format_context& out) const {
    return fmt::format_to(out.out(), "{}x{}", extent.h, extent.w);
  }
};

template <>
struct fmt::formatter<unet::DType> : formatter<std::string_view> {
  auto format(unet::DType dtype, format_context& out) const {
    return formatter<std::string_view>::format(unet::name_of(dtype), out);
  }
};
