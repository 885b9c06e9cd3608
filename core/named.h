#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace unet {

/// An enum that users type or that files store specialises this, with a name for each value.
template <class Enum>
inline constexpr std::nullptr_t kNames{};

template <class Enum>
concept Named = requires {
  kNames<Enum>.size();
};

template <Named Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>[static_cast<size_t>(value)];
}

template <Named Enum>
constexpr std::optional<Enum> named(std::string_view name) {
  const auto found = std::ranges::find(kNames<Enum>, name);
  if (found == kNames<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - kNames<Enum>.begin());
}

/// Some of an enum's values.
template <Named Enum>
struct SetOf {
  std::bitset<kNames<Enum>.size()> chosen;

  static SetOf all() { return {~decltype(chosen){}}; }

  static SetOf of(std::initializer_list<Enum> values) {
    SetOf set;
    for (const Enum value : values) set.add(value);
    return set;
  }
  bool has(Enum value) const { return chosen[static_cast<size_t>(value)]; }
  bool any() const { return chosen.any(); }
  void add(Enum value) { chosen.set(static_cast<size_t>(value)); }
  void remove(Enum value) { chosen.reset(static_cast<size_t>(value)); }
  std::vector<std::string> names() const {
    std::vector<std::string> words;
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i]) words.emplace_back(kNames<Enum>[i]);
    }
    return words;
  }
  bool operator==(const SetOf&) const = default;
};

}  // namespace unet
