#include "data/discover/codes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <span>

#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "data/discover/files.h"
#include "data/text/csv.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

constexpr std::string_view kSeparators = ",;\t ";
constexpr std::string_view kHardSeparators = ",;\t";

/// A name may also just have quotes in it, as `12" pipe` does.
std::string unquoted(std::string_view field) {
  const bool quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return quoted ? csv_fields(field, "")[0] : std::string(field);
}

std::optional<int> parse_number(std::string_view text, unsigned max, int base = 10) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() && value <= max ? std::optional<int>(value)
                                                                   : std::nullopt;
}

/// Where a line may have its number.
struct NumberPlace {
  bool first;
  bool hard;  ///< More than spaces set it off.
};

struct Entry {
  std::string name;
  int value;
};

/// Cuts `words` words off one end of a line, and takes them as a value or a colour.
std::optional<Entry> cut(std::string_view line, Codes::Form form, NumberPlace place, int words) {
  line = trimmed(line, kSeparators);
  std::string_view name = line;
  std::string_view number;
  for (int word = 0; word < words; ++word) {
    const size_t gap =
        place.first ? name.find_first_of(kSeparators) : name.find_last_of(kSeparators);
    if (gap == std::string_view::npos) return std::nullopt;
    number = place.first ? line.substr(0, line.size() - name.size() + gap) : line.substr(gap + 1);
    name = trimmed(place.first ? name.substr(gap) : name.substr(0, gap), kSeparators);
  }
  const std::string_view gap = line.substr(place.first ? number.size() : name.size(),
                                           line.size() - number.size() - name.size());
  if (place.hard && gap.find_first_of(kHardSeparators) == std::string_view::npos)
    return std::nullopt;
  const std::string digits = unquoted(number);
  const std::optional<int> value =
      form == Codes::kColours ? parse_colour(digits) : parse_value(digits);
  return value ? std::optional(Entry{std::string(name), *value}) : std::nullopt;
}

/// The entries, if every line has its number in one of these places.
std::vector<Entry> cut_all(std::span<const std::string> lines, Codes::Form form,
                           std::span<const NumberPlace> places) {
  std::vector<Entry> entries;
  for (const std::string& line : lines) {
    std::optional<Entry> entry;
    for (const NumberPlace& place : places) {
      if (!entry) entry = cut(line, form, place, 1);
      if (!entry && form == Codes::kColours) entry = cut(line, form, place, 3);
    }
    if (!entry) return {};
    entries.push_back(*entry);
  }
  return entries;
}

/// In `2 lanes,20` the comma decides. Where nothing else does, a header that starts with the names
/// does.
std::vector<Entry> cut_all(std::span<const std::string> lines, Codes::Form form, bool names_first) {
  const std::array<NumberPlace, 4> places{
      {{!names_first, true}, {names_first, true}, {!names_first, false}, {names_first, false}}};
  for (const NumberPlace& place : places) {
    if (auto entries = cut_all(lines, form, std::span(&place, 1)); !entries.empty()) return entries;
  }
  return cut_all(lines, form, places);
}

std::vector<std::string> title_words(const std::string& line) {
  return pieces(lower_case(line), ",;\t _-#\"()");
}

bool is_header(const std::string& line) {
  const std::vector<std::string> titles = pieces(
      "name names class classes classname label labels category description title value values id "
      "ids index idx code number no "
      "pixel mask level grey gray color colour rgb hex r g b red green blue",
      " ");
  const std::vector<std::string> words = title_words(line);
  return !words.empty() && std::ranges::all_of(words, [&](const std::string& word) {
    return std::ranges::count(titles, word) > 0;
  });
}

/// Leaves `codes` alone unless every line has a number.
void take_numbers(Codes& codes) {
  const bool headed = is_header(codes.lines[0]);
  const auto lines = std::span(codes.lines).subspan(headed ? 1 : 0);
  const bool names_first = headed && title_words(codes.lines[0]).back() != "name" &&
                           title_words(codes.lines[0])[0] != "id" &&
                           title_words(codes.lines[0])[0] != "pixel";
  for (const Codes::Form form : {Codes::kColours, Codes::kValues}) {
    const std::vector<Entry> entries = cut_all(lines, form, names_first);
    if (entries.empty()) continue;
    codes = {form, {lines.begin(), lines.end()}};
    for (const Entry& entry : entries) {
      codes.names.push_back(entry.name);
      codes.values.push_back(entry.value);
    }
    return;
  }
}

/// Beside colours, a column of ids says nothing that the order does not.
void drop_ids(Codes& codes) {
  constexpr std::array<NumberPlace, 2> kColumns{{{true, true}, {false, true}}};
  const std::vector<Entry> entries = cut_all(codes.names, Codes::kValues, kColumns);
  for (size_t i = 0; i < entries.size(); ++i) codes.names[i] = entries[i].name;
}

/// CVAT's lines are `name:r,g,b:parts:actions`, below a comment. They become `name,r,g,b`.
void take_label_map(std::vector<std::string>& lines) {
  std::vector<std::string> plain;
  for (const std::string& line : lines) {
    if (line.starts_with('#')) continue;
    if (std::ranges::count(line, ':') < 3) return;
    const size_t after_colour = line.rfind(':', line.rfind(':') - 1);
    const size_t after_name = line.rfind(':', after_colour - 1);
    const std::string colour = line.substr(after_name + 1, after_colour - after_name - 1);
    if (!colour.empty() && !parse_colour(colour)) return;
    plain.push_back(line.substr(0, after_name) + (colour.empty() ? "" : ",") + colour);
  }
  if (!plain.empty()) lines = plain;
}

}  // namespace

std::optional<int> parse_value(std::string_view text) { return parse_number(text, 65535); }

std::optional<int> parse_colour(std::string_view text) {
  if (text.size() == 7 && text[0] == '#') return parse_number(text.substr(1), 0xFFFFFF, 16);
  const std::vector<std::string> parts = pieces(text, ",;\t \"");
  if (parts.size() != 3) return std::nullopt;
  int colour = 0;
  for (const std::string& part : parts) {
    const std::optional<int> level = parse_number(part, 255);
    if (!level) return std::nullopt;
    colour = colour << 8 | *level;
  }
  return colour;
}

Codes parse_codes(std::string_view text) {
  if (const std::string whole(text); as_utf8(whole) != whole)
    throw InputError("the codes are not UTF-8 text; save them as that");
  Codes codes{.lines = lines_of(text)};
  const bool one_line = codes.lines.size() == 1;
  if (!one_line) take_label_map(codes.lines);
  if (one_line) codes.lines = pieces(codes.lines[0], ",");
  std::erase_if(codes.lines, [](const std::string& line) {
    return trimmed(line, kSeparators).empty();
  });  // A spreadsheet's blank row.
  if (codes.lines.empty()) throw InputError("the codes file is empty");

  codes.names = codes.lines;
  if (!one_line) take_numbers(codes);
  if (codes.form == Codes::kColours) drop_ids(codes);
  for (std::string& name : codes.names) name = unquoted(trimmed(name, kSeparators));
  if (std::ssize(codes.names) > kMaxClasses)
    throw InputError("the codes name {} classes, and the limit is {}", codes.names.size(),
                     kMaxClasses);

  // In `class 0`, `class 1`, the number is all that tells the names apart.
  if (codes.names.size() > 1 &&
      std::ranges::count(codes.names, codes.names[0]) == std::ssize(codes.names))
    codes.names = codes.lines;
  std::map<int, size_t> owners;
  for (size_t i = 0; i < codes.values.size(); ++i) {
    if (const size_t owner = owners.try_emplace(codes.values[i], i).first->second; owner != i) {
      throw InputError("the codes give one {} to two classes: '{}' and '{}'",
                       codes.form == Codes::kColours ? "colour" : "value", codes.lines[owner],
                       codes.lines[i]);
    }
  }
  return codes;
}

Codes read_codes(const std::filesystem::path& path) {
  const std::string text = read_text_file(path, kMaxCodesBytes);
  try {
    return parse_codes(text);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace unet::data
