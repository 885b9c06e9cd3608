#include "data/discover/class_table.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/error.h"
#include "core/format.h"
#include "core/image/class_list.h"
#include "core/image/labels.h"
#include "core/unicode.h"
#include "data/discover/names.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

constexpr const char* kBackground = "background";
/// Far more than there can be classes, since a model may know only some of those declared.
constexpr size_t kMaxNames = 100'000;
constexpr size_t kMaxNameBytes = 1000;

/// Letter case counts only where it must.
std::optional<int> place_among(const std::vector<std::string>& names, const std::string& name) {
  auto found = std::ranges::find(names, name, composed);
  if (found == names.end()) found = std::ranges::find(names, folded(name), folded);
  return found == names.end() ? std::nullopt : std::optional<int>(found - names.begin());
}

std::vector<std::string> after_earlier(const std::vector<std::string>& names,
                                       std::vector<std::string> earlier) {
  std::vector<std::string> others = names;
  others.erase(others.begin() + background_among(names).value_or(0));
  if (std::erase_if(others, [&](const std::string& name) {
        return place_among(earlier, name).has_value();
      }) == 0)
    return names;
  earlier.insert(earlier.end(), others.begin(), others.end());
  return earlier;
}

}  // namespace

std::optional<int> background_among(const std::vector<std::string>& names) {
  for (int index = 0; index < std::ssize(names); ++index) {
    if (names_background(names[index], index == 0)) return index;
  }
  return std::nullopt;
}

int ClassTable::id_of(const std::string& name, int64_t rank) {
  if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
  const std::string plain = composed(as_utf8(std::string(trimmed(name))));
  if (plain.empty() || plain.size() > kMaxNameBytes)
    throw InputError("a class's name is empty, or has over {} bytes", kMaxNameBytes);
  if (ids_.size() >= kMaxNames)
    throw InputError("it names far more classes than the limit, {}", kMaxClasses);
  const auto [place, added] = ids_.try_emplace(plain, static_cast<int>(entries_.size()));
  const int id = place->second;
  if (added) entries_.push_back({plain, rank});
  return ids_[name] = id;
}

void ClassTable::declare(const std::string& name, int64_t rank) { id_of(name, rank); }

int ClassTable::use(const std::string& name, const std::filesystem::path& file) {
  if (name == "__ignore__") return kIgnored;  // LabelMe's word.
  const int id = id_of(name, 0);
  if (entries_[id].used_in.empty()) entries_[id].used_in = file;
  return id;
}

int ClassTable::use_unnamed(const std::filesystem::path& file) {
  if (unnamed_.used_in.empty()) unnamed_.used_in = file;
  return kUnnamed;
}

std::vector<std::string> ClassTable::own_names() const {
  std::vector<Entry> sorted = entries_;
  std::ranges::sort(sorted, {},
                    [](const Entry& entry) { return std::tie(entry.rank, entry.name); });
  std::vector<std::string> names{kBackground};
  for (const Entry& entry : sorted) {
    if (!names_background(entry.name)) names.push_back(entry.name);
  }
  if (!unnamed_.used_in.empty() && names.size() == 1) names.push_back(unnamed_.name);
  return names;
}

std::vector<std::string> ClassTable::names_from(const Codes& codes, const Numbering& how,
                                                const Notice& warn) const {
  std::vector<std::string> names = codes.names;
  const std::optional<int> background = background_among(names);
  if (background && how.background_first)
    std::rotate(names.begin(), names.begin() + *background, names.begin() + *background + 1);
  const bool first_is_class =
      names.size() == 1 || std::ranges::any_of(entries_, [&](const Entry& entry) {
        return folded(entry.name) == folded(names[0]);
      });
  if (background || how.fixed) return names;
  if (!first_is_class) {
    if (!entries_.empty())
      warn(
          fmt::format("the codes start with {}, which no label names, so that is the background; "
                      "if it is a class, put `background` before it",
                      names[0]));
    return names;
  }
  if (!how.background_first)
    warn(
        fmt::format("the codes start with {}, which is labelled, so the background is put before "
                    "them as class 0",
                    names[0]));
  names.insert(names.begin(), kBackground);
  return names;
}

Codes ClassTable::number(const Codes& codes, const Numbering& how, const Notice& warn) {
  std::vector<std::string> names = codes.names.empty() ? own_names() : names_from(codes, how, warn);
  if (codes.names.empty() && entries_.empty() && how.earlier.size() == 2) names = how.earlier;
  names = after_earlier(names, how.earlier);
  if (std::ssize(names) > kMaxClasses) {
    const auto used =
        std::ranges::find_if(entries_, [](const Entry& entry) { return !entry.used_in.empty(); });
    throw InputError("{}: with the background there are {} classes, and the limit is {}",
                     used == entries_.end() ? "the labels" : used->used_in.string(), names.size(),
                     kMaxClasses);
  }
  set_background(background_among(names).value_or(0));
  const char* const whose = how.fixed ? "model's classes" : "codes";
  for (Entry& entry : entries_) {
    const std::optional<int> place =
        names_background(entry.name) ? background_ : place_among(names, entry.name);
    if (!place && !entry.used_in.empty()) {
      throw InputError("{}: it has the class '{}', but the {} are only {}", entry.used_in.string(),
                       entry.name, whose, joined(names));
    }
    entry.label = place.value_or(kIgnoredLabel);
  }
  if (!unnamed_.used_in.empty() && names.size() != 2) {
    throw InputError(
        "{}: its shapes name no class, but the {} are {}; --class-field names the property that "
        "has it",
        unnamed_.used_in.string(), whose, joined(names));
  }
  unnamed_.label = 1 - background_;

  Codes numbered{Codes::kValues, names, names, std::vector<int>(names.size())};
  std::iota(numbered.values.begin(), numbered.values.end(), 0);
  return numbered;
}

uint8_t ClassTable::label_of(int id) const {
  return id == kIgnored ? kIgnoredLabel : id == kUnnamed ? unnamed_.label : entries_[id].label;
}

}  // namespace unet::data
