#include "tools/cli/option_kinds.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/files.h"
#include "nn/weights/model_file.h"

namespace unet::tools {
namespace {

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

int64_t parse_integer(const std::string& text, int64_t min, int64_t max) {
  const auto value = whole_text_as<int64_t>(text);
  if (value && *value >= min && *value <= max) return *value;
  throw InputError("expected a whole number from {} to {}", min, max);
}

double parse_real(const std::string& text, double min, double max) {
  const auto value = whole_text_as<double>(text);
  if (value && *value >= min && *value <= max) return *value;
  throw InputError("expected a number from {} to {}", min, max);
}

int64_t parse_bytes(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit = data::lower_case(text.substr(digits));
  std::erase(unit, ' ');
  double factor = unit.empty() || unit == "b" ? 1 : 0;
  int power = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    if (unit == prefix || unit == prefix + "ib") factor = std::pow(1024, power);
    if (unit == prefix + "b") factor = std::pow(1000, power);
    ++power;
  }
  const double bytes = whole_text_as<double>(text.substr(0, digits)).value_or(0) * factor;
  if (bytes < 1 || bytes > 0x1p55) throw InputError("expected a size such as 8GiB or 500MB");
  return static_cast<int64_t>(bytes);
}

double parse_duration(const std::string& text, double min) {
  const bool on_a_clock = text.find(':') != std::string::npos;
  double seconds = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_not_of("0123456789.", start), text.size());
    const double amount = whole_text_as<double>(text.substr(start, end - start)).value_or(NAN);
    const char unit = end < text.size() ? text[end] : 's';
    if (on_a_clock) {  // Two fields could be hours and minutes, or minutes and seconds.
      seconds = (unit == ':' || end == text.size()) && std::ranges::count(text, ':') == 2
                    ? 60 * seconds + amount
                    : NAN;
    } else {
      const size_t index = std::string_view("smhd").find(unit);
      const bool bare_tail = end == text.size() && start > 0;  // As in 3h50.
      seconds += index > 3 || bare_tail ? NAN : amount * std::array{1, 60, 3600, 86400}[index];
    }
    start = end + 1;
  }
  if (seconds >= min && seconds <= 1e8 && !text.ends_with(':')) return seconds;
  throw InputError("expected at least {} s, as in 90, 45m, 3h50m or 3:50:00", min);
}

Extent parse_extent(const std::string& text) {
  const size_t cross = text.find_first_of("xX");
  const int64_t height = whole_text_as<int64_t>(text.substr(0, cross)).value_or(0);
  const int64_t width = cross == std::string::npos
                            ? height
                            : whole_text_as<int64_t>(text.substr(cross + 1)).value_or(0);
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxSide) {
    throw InputError("expected N or HxW, such as 360x480, with sides from 1 to {}", kMaxSide);
  }
  return {height, width};
}

Option option(const OptionText& text, std::function<void(const std::string&)> set,
              std::function<std::string()> get) {
  return {text.names, text.value_name, text.help, std::move(set), std::move(get)};
}

Option flag(const std::string& names, const std::string& help, bool& variable, bool value) {
  return option(
      {names, "", help}, [&variable, value](const std::string& /*given*/) { variable = value; },
      [&variable, value] { return variable == value ? "true" : "false"; });
}

Option text_option(const OptionText& text, std::string& variable) {
  return option(
      text, [&variable](const std::string& given) { variable = given; },
      [&variable] { return variable; });
}

Option path_option(const OptionText& text, std::filesystem::path& variable) {
  const auto set = [&variable](const std::string& given) {
    if (given.empty()) throw InputError("expected a path, but it is empty");
    variable = given;
  };
  return scoped(Scope::kProcess, option(text, set, [&variable] { return variable.string(); }));
}

Option real_option(const OptionText& text, double& variable, double min, double max) {
  return option(
      text, [=, &variable](const std::string& given) { variable = parse_real(given, min, max); },
      [&variable] { return fmt::format("{}", variable); });
}

Option choice_option(const OptionText& text, std::string& variable,
                     const std::vector<std::string>& choices) {
  return option(
      text,
      [choices, &variable](const std::string& given) {
        if (std::ranges::count(choices, given) == 0) {
          throw InputError("expected {}", joined(choices, " or "));
        }
        variable = given;
      },
      [&variable] { return variable; });
}

Option list_option(const OptionText& text, std::optional<std::vector<std::string>>& variable) {
  return option(
      text,
      [&variable](const std::string& given) {
        std::vector<std::string>& words = variable.emplace();
        for (size_t start = 0; start < given.size();) {
          const size_t end = std::min(given.find(',', start), given.size());
          const std::string word = given.substr(start, end - start);
          if (std::ranges::count(words, word) > 0) throw InputError("it has {} twice", word);
          words.push_back(word);
          start = end + 1;
        }
      },
      [&variable] { return variable ? joined(*variable, ",") : ""; });
}

Option precision_option(const std::string& help, std::optional<Precision>& variable) {
  return option(
      {"--precision", "NAME", "auto, fp32, tf32, fp16 or bf16. " + help},
      [&variable](const std::string& given) {
        variable = precision_named(given);
        if (!variable && given != "auto")
          throw InputError("expected auto, fp32, tf32, fp16 or bf16");
      },
      [&variable] { return std::string(variable ? name_of(*variable) : "auto"); });
}

Option metrics_option(std::optional<std::vector<std::string>>& variable) {
  return list_option({"--metrics", "A,B",
                      "The metrics to report. For masks: accuracy, dice and jaccard (the "
                      "defaults), error_rate, foreground_acc, foreground_dice, iou:CLASS. For "
                      "restored images: psnr, ssim. For a classifier: accuracy, error_rate."},
                     variable);
}

Option memory_limit_option(const std::string& help, int64_t& variable) {
  return scoped(Scope::kProcess,
                option(
                    {"--memory-limit", "SIZE", help},
                    [&variable](const std::string& given) { variable = parse_bytes(given); },
                    [&variable] { return variable > 0 ? std::to_string(variable) : ""; }));
}

Option threads_option(int& variable) {
  return integer_option(
      {"--threads", "N",
       "The CPU threads of each process. Default: its share of the available cores."},
      variable, 1, 1024);
}

}  // namespace unet::tools
