#include "core/format.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/json.h"

namespace unet {

std::string format_bytes(int64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 2, kUnits[unit]);
}

std::string as_utf8(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text;
  return parse_json(dump_json(Json(text)));
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '?');
  return result;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./:,+").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  const bool showable = printable(as_utf8(text)) == text;
  std::string word = showable ? "'" : "$'";
  for (const char c : text) {
    if (!showable && !is_plain(c)) {
      word += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      word += c == '\'' ? R"('\'')" : std::string(1, c);
    }
  }
  return word + '\'';
}

}  // namespace unet

fmt::appender fmt::formatter<unet::Shape>::format(const unet::Shape& shape,
                                                  format_context& out) const {
  return fmt::format_to(out.out(), "[{}, {}, {}, {}]", shape.n, shape.h, shape.w, shape.c);
}

fmt::appender fmt::formatter<unet::Extent>::format(const unet::Extent& extent,
                                                   format_context& out) const {
  return fmt::format_to(out.out(), "{}x{}", extent.h, extent.w);
}

fmt::appender fmt::formatter<unet::DType>::format(unet::DType dtype, format_context& out) const {
  return formatter<std::string_view>::format(unet::name_of(dtype), out);
}
