#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/context.h"
#include "core/error.h"
#include "core/format.h"
#include "core/named.h"
#include "data/text/text_file.h"
#include "tools/cli/command_line.h"

namespace unet::tools {

// Options bound to variables, which must outlive them. A variable's first value is the default.

struct OptionText {
  std::string names;
  std::string value_name;
  std::string help;
};

/// These throw InputError with what they expected.
int64_t parse_integer(const std::string& text, int64_t min, int64_t max);
double parse_real(const std::string& text, double min, double max);
/// Such as 8GiB, 8G (the same), 500MB or 1048576.
int64_t parse_bytes(const std::string& text);
/// Seconds, from such as 90, 45m, 3h50m, 1d12h or 3:50:00.
double parse_duration(const std::string& text, double min);
/// N or HxW.
Extent parse_extent(const std::string& text);

Option option(const OptionText& text, std::function<void(const std::string&)> set,
              std::function<std::string()> get);

inline Option scoped(Scope scope, Option option) {
  option.scope = scope;
  return option;
}

/// Sets `variable` to `value` if given.
Option flag(const std::string& names, const std::string& help, bool& variable, bool value = true);
Option text_option(const OptionText& text, std::string& variable);
/// Its scope is the process, since paths differ between machines and folders move.
Option path_option(const OptionText& text, std::filesystem::path& variable);
Option real_option(const OptionText& text, double& variable, double min, double max);
/// One of `choices`.
Option choice_option(const OptionText& text, std::string& variable,
                     const std::vector<std::string>& choices);
/// Words between commas.
Option list_option(const OptionText& text, std::optional<std::vector<std::string>>& variable);

/// One of an enum's names. The variable is that enum, or an optional one.
template <Named Enum, class Variable>
Option enum_option(const OptionText& text, Variable& variable) {
  return option(
      text,
      [&variable](const std::string& given) {
        const std::optional<Enum> value = named<Enum>(given);
        if (!value) throw InputError("expected {}", joined(kNames<Enum>, " or "));
        const Enum chosen = *value;
        variable = chosen;
      },
      [&variable] {
        const std::optional<Enum> value = variable;
        return std::string(value ? name_of(*value) : "");
      });
}

/// Some of them between commas, or `none`. The variable is a SetOf, or an optional one.
template <Named Enum, class Variable>
Option set_option(const OptionText& text, Variable& variable) {
  return option(
      text,
      [&variable](const std::string& given) {
        SetOf<Enum> values;
        for (const std::string& name : data::pieces(given == "none" ? "" : given, ",")) {
          const std::optional<Enum> value = named<Enum>(name);
          if (!value) throw InputError("expected none, or some of {}", joined(kNames<Enum>));
          values.add(*value);
        }
        variable = values;
      },
      [&variable]() -> std::string {
        const std::optional<SetOf<Enum>> values = variable;
        if (!values) return "";
        return values->any() ? joined(values->names(), ",") : "none";
      });
}

/// A value below `min` stands for "not set".
template <class Integer>
Option integer_option(const OptionText& text, Integer& variable, int64_t min, int64_t max) {
  return option(
      text,
      [=, &variable](const std::string& given) {
        variable = static_cast<Integer>(parse_integer(given, min, max));
      },
      [=, &variable] {
        return static_cast<int64_t>(variable) < min ? "" : std::to_string(variable);
      });
}

// Those that every tool with a device has.
Option precision_option(const std::string& help, std::optional<Precision>& variable);
Option metrics_option(std::optional<std::vector<std::string>>& variable);
Option threads_option(int& variable);
Option memory_limit_option(const std::string& help, int64_t& variable);

}  // namespace unet::tools
