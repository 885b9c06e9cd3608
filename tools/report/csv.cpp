#include "tools/report/csv.h"

#include <fmt/format.h>

#include <cmath>
#include <string_view>

namespace unet::tools {

std::string csv_field(std::string text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos)
    text.insert(text.begin(), '\'');
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string csv_number(double value) {
  return std::isnan(value) ? "" : fmt::format("{:#.9g}", value);
}

}  // namespace unet::tools
