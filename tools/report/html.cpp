#include "tools/report/html.h"

#include <algorithm>
#include <string_view>
#include "core/format.h"
#include "data/encode/png.h"

namespace unet::tools {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view part = bytes.substr(start, 3);
    uint32_t group = 0;
    for (size_t i = 0; i < part.size(); ++i) group |= static_cast<uint8_t>(part[i]) << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i)
      text += i <= part.size() ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace

std::string escaped(const std::string& text) {
  std::string html;
  for (const char c : printable(as_utf8(text))) {
    switch (c) {
      case '&': html += "&amp;"; break;
      case '<': html += "&lt;"; break;
      case '>': html += "&gt;"; break;
      case '"': html += "&quot;"; break;
      case '\'': html += "&#39;"; break;
      default: html += c;
    }
  }
  return html;
}

std::string table(std::string_view kind, const std::string& rows) {
  return fmt::format("<div class=\"scroll\"><table class=\"{}\">\n{}</table></div>\n", kind, rows);
}

std::string embedded(const data::Raster& picture, const std::string& description) {
  return fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)", escaped(description),
                     base64(data::encode_png(picture)));
}

}  // namespace unet::tools
