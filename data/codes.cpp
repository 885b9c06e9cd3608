#include "data/codes.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <string_view>

#include "core/error.h"
#include "core/file.h"
#include "core/labels.h"

namespace unet::data {
namespace {

/// The pieces between separators, trimmed, without the empty ones.
std::vector<std::string> pieces(std::string_view text, std::string_view separators) {
  constexpr std::string_view kSpace = " \t";
  std::vector<std::string> found;
  while (!text.empty()) {
    std::string_view piece = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
    piece.remove_prefix(std::min(piece.find_first_not_of(kSpace), piece.size()));
    if (!piece.empty()) found.emplace_back(piece.substr(0, piece.find_last_not_of(kSpace) + 1));
  }
  return found;
}

/// The names end up in JSON, so its writer is the judge.
bool is_utf8(const std::string& text) {
  try {
    return text.find('\0') == std::string::npos && !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace

std::vector<std::string> read_codes(const std::filesystem::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_file(path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (!is_utf8(text)) throw InputError("{}: the codes are not UTF-8 text", path.string());

  std::vector<std::string> names = pieces(text, "\r\n");
  if (names.size() == 1) names = pieces(names[0], ",");
  if (names.empty()) throw InputError("{}: the codes file is empty", path.string());
  if (std::ssize(names) > kMostClasses) {
    throw InputError("{}: the codes name {} classes, and the limit is {}", path.string(),
                     names.size(), kMostClasses);
  }
  return names;
}

}  // namespace unet::data
