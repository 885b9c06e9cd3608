#include "data/scan/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "core/unicode.h"
#include "data/scan/mask_kinds.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

using Masks = std::span<const ScannedMask>;

constexpr int kWhite = 255;

bool is_one_bit(const ScannedMask& mask) { return mask.histogram.colours[0].pixel.one_bit; }
bool is_lossy(const ScannedMask& mask) { return mask.histogram.lossy; }

bool only_alpha_varies(Masks masks) {
  std::set<int> colours;
  std::set<int> alphas;
  bool within_one = false;
  for (const auto& [path, histogram, drawn] : masks) {
    if (histogram.colours.size() > 1) return false;
    colours.insert(histogram.colours[0].pixel.colour);
    alphas.insert(histogram.alphas[0].pixel.value);
    within_one = within_one || histogram.alphas.size() > 1;
  }
  return within_one || (alphas.size() > 1 && colours.size() == 1);
}

MaskReading::Source choose_source(Masks masks, const Codes& codes) {
  if (codes.form == Codes::kColours) return MaskReading::kColour;
  if (only_alpha_varies(masks)) return MaskReading::kAlpha;

  bool has_colours = false;
  bool all_grey = true;
  std::map<int, int> colour_of_index;
  for (const auto& [path, histogram, drawn] : masks) {
    has_colours = has_colours || histogram.rgb;
    for (const MaskHistogram::Use& use : histogram.colours) {
      const MaskPixel& pixel = use.pixel;
      all_grey = all_grey && pixel.grey != kNotGrey;
      if (histogram.palette && pixel.value != kNoDataValue &&
          colour_of_index.try_emplace(pixel.value, pixel.colour).first->second != pixel.colour)
        has_colours = true;
    }
  }
  if (!has_colours) return MaskReading::kValue;
  return all_grey ? MaskReading::kGrey : MaskReading::kColour;
}

bool can_be_class(int stored, const MaskReading& reading) {
  return stored >= 0 && (stored <= UINT16_MAX || reading.source == MaskReading::kColour);
}

ValueCounter count_values(Masks masks, const MaskReading& reading, bool with_one_bit) {
  ValueCounter values;
  for (const ScannedMask& mask : masks) {
    if (is_one_bit(mask) && !with_one_bit) continue;
    for (const auto& [stored, use] : mask.stored(reading)) {
      if (can_be_class(stored, reading)) values[stored].add(*use);
    }
  }
  return values;
}

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, composed(name), composed) > 0;
}

std::optional<int> parse_signed(std::string_view word) {
  const double value = parse_finite(word).value_or(kOddColours);
  return std::abs(value) < kOddColours && value == std::floor(value)
             ? std::optional(static_cast<int>(value))
             : std::nullopt;
}

/// The words of `--ignore` that are not in the codes, as stored values.
std::vector<int> ignored_values(const std::vector<std::string>& ignore, const Codes& codes,
                                MaskReading::Source source) {
  std::vector<int> values;
  for (const std::string& word : ignore) {
    if (has_name(codes.names, word) || has_name(codes.lines, word)) continue;
    constexpr int kGrey = 0x010101;
    const std::optional<int> value = parse_signed(word);
    const std::optional<int> colour = parse_colour(word);
    if (source == MaskReading::kColour && (colour || (value && *value >= 0 && *value <= kWhite))) {
      values.push_back(colour ? *colour : *value * kGrey);
    } else if (source != MaskReading::kColour && (value || (colour && *colour % kGrey == 0))) {
      values.push_back(value ? *value : *colour / kGrey);
    } else {
      throw InputError("--ignore {}: neither a {} of these masks nor a class; {}", word,
                       source == MaskReading::kColour ? "colour" : "value",
                       codes.names.empty()
                           ? "no codes file names any"
                           : fmt::format("the classes are {}", joined(codes.names)));
    }
  }
  return values;
}

std::vector<int> first_numbers(size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// The stored value of each class, where no codes say.
std::vector<int> guess_class_values(const ValueCounter& values, const MaskReading& reading) {
  std::vector<int> present;
  int largest = 1;
  for (const auto& [value, use] : values) {
    present.push_back(value);
    // A far value that is ignored, such as 250 beside 0 to 3, must not count as a class's number.
    if (value != kWhite && (value < 32 || std::ranges::count(reading.ignored, value) == 0))
      largest = std::max(value, 1);
  }
  if (reading.source == MaskReading::kColour) return present;
  const auto numbers_used = std::ranges::count_if(
      present, [&](int value) { return value <= largest && value != kWhite; });
  return largest < 32 || 2 * numbers_used > largest ? first_numbers(largest + 1) : present;
}

ClassList name_classes(const std::vector<int>& values, const Codes& codes,
                       const MaskReading& reading, const std::vector<std::string>& ignore) {
  ClassList classes;
  for (size_t index = 0; index < values.size(); ++index) {
    ClassInfo& info = classes.emplace_back("", values[index],
                                           std::ranges::count(reading.ignored, values[index]) > 0);
    if (codes.names.empty()) {
      info.name = reading.source == MaskReading::kColour ? fmt::format("#{:06x}", info.mask_value)
                                                         : std::to_string(info.mask_value);
    } else {
      info.name = codes.names[index];
      info.ignored |= has_name(ignore, info.name) || has_name(ignore, codes.lines[index]);
    }
  }
  return classes;
}

/// The mask with which the classes become too many.
const ScannedMask& first_beyond_limit(Masks masks, const MaskReading& reading) {
  std::set<int> seen;
  const ScannedMask* last_to_add = &masks.front();
  for (const ScannedMask& mask : masks) {
    for (const auto& [stored, use] : mask.stored(reading)) {
      if (seen.insert(stored).second && stored == *seen.rbegin()) last_to_add = &mask;
    }
    if (std::ssize(seen) > kMaxClasses) return mask;
  }
  return *last_to_add;
}

const ScannedMask& with_most_values(Masks masks, const MaskReading& reading) {
  return *std::ranges::max_element(
      masks, {}, [&](const ScannedMask& mask) { return mask.stored(reading).size(); });
}

/// Ignoring the value after the last class would hide that all names may be off by one.
std::string uncovered_cause(int stored, const Labelling& labelling, const Codes& codes,
                            const ValueCounter& values) {
  const bool by_colour = labelling.reading.source == MaskReading::kColour;
  if (!can_be_class(stored, labelling.reading))
    return fmt::format(
        "classes are numbered from 0 to 65535; if it marks unlabelled pixels, pass --ignore={}",
        stored);
  const std::string cause = codes.form == Codes::kNames
                                ? fmt::format("the codes name only {} classes, 0 to {}",
                                              codes.names.size(), codes.names.size() - 1)
                                : "the codes do not list it";
  if (by_colour) return fmt::format("{}; add to them, or pass --ignore '#{:06x}'", cause, stored);
  if (stored != std::ranges::max(labelling.classes, {}, &ClassInfo::mask_value).mask_value + 1)
    return fmt::format("{}; add to them, or pass --ignore {}", cause, stored);
  if (!values.contains(0))
    return fmt::format("{}; no mask has 0, so give each name its value, as in `1 {}`", cause,
                       codes.names[0]);
  return fmt::format(
      "{}; they lack one name: add it first if 0 is the background, and otherwise last", cause);
}

void check_coverage(Masks masks, const Labelling& labelling, const Codes& codes,
                    const ValueCounter& values, std::vector<std::string>& faults) {
  const Labeller labeller(labelling);
  for (const ScannedMask& mask : masks) {
    for (const auto& [stored, use] : mask.stored(labelling.reading)) {
      if (labeller.label_of(stored)) continue;
      faults.push_back(fmt::format("{}: it has the {}, but {}", mask.path.string(),
                                   describe_stored(stored, labelling.reading),
                                   uncovered_cause(stored, labelling, codes, values)));
      break;
    }
  }
}

/// Colours mean nothing to codes that list none.
void refuse_colours(Masks masks, std::vector<std::string>& faults) {
  for (const ScannedMask& mask : masks) {
    const auto coloured = std::ranges::find(mask.histogram.colours, kNotGrey,
                                            [](const auto& use) { return use.pixel.grey; });
    if (coloured == mask.histogram.colours.end()) continue;
    faults.push_back(fmt::format(
        "{}: it has the {}{}, but the codes list no colours; give each name its own, as in `64 128 "
        "64 road`",
        mask.path.string(), describe_stored(coloured->pixel.colour, {MaskReading::kColour}),
        mask.histogram.palette ? ", and the set has no one palette" : ""));
  }
}

}  // namespace

std::vector<std::pair<int, const MaskHistogram::Use*>> ScannedMask::stored(
    const MaskReading& reading) const {
  std::vector<std::pair<int, const MaskHistogram::Use*>> uses;
  for (const MaskHistogram::Use& use :
       reading.source == MaskReading::kAlpha ? histogram.alphas : histogram.colours)
    uses.emplace_back(use.pixel.read(reading), &use);
  return uses;
}

Labelling choose_labelling(Masks masks, const Codes& codes, const std::vector<std::string>& ignore,
                           std::vector<std::string>& faults, const Notice& warn) {
  Labelling labelling{.reading = {choose_source(masks, codes)}};
  MaskReading& reading = labelling.reading;
  reading.ignored = ignored_values(ignore, codes, reading.source);
  const bool by_value = reading.source != MaskReading::kColour;
  const bool lossy = std::ranges::any_of(masks, is_lossy);

  const ValueCounter deep = count_values(masks, reading, false);
  reading.one_bit_is_white =
      by_value && (is_black_and_white(deep) || is_soft(deep, lossy) ||
                   (deep.size() == deep.count(0) && std::ranges::count(codes.values, kWhite) >
                                                        std::ranges::count(codes.values, 1)));
  const bool may_be_binary =
      by_value && codes.form == Codes::kNames && (codes.names.empty() || codes.names.size() == 2);
  if (may_be_binary && !reading.one_bit_is_white && reading.ignored.empty())
    reading.one_is_white = mixes_one_and_white(masks, reading, warn);
  const ValueCounter values = count_values(masks, reading, true);
  const bool two_levels =
      by_value && (is_black_and_white(values) || values.size() == values.count(0));
  const bool soft = by_value && is_soft(values, lossy);

  if (lossy && !two_levels && !soft) {
    for (const ScannedMask& mask : masks) {
      if (is_lossy(mask))
        faults.push_back(
            fmt::format("{}: the mask is a JPEG, which blurs the classes' values; save it as a PNG",
                        mask.path.string()));
    }
    return labelling;
  }
  if (!by_value && !codes.names.empty() && codes.form != Codes::kColours) {
    refuse_colours(masks, faults);
    return labelling;
  }

  std::vector<int> class_values = codes.values;
  if (codes.form == Codes::kNames) {
    reading.threshold = may_be_binary && soft;
    if (reading.threshold || (may_be_binary && is_black_and_white(values))) {
      class_values = {0, kWhite};
    } else {
      class_values = codes.names.empty() ? guess_class_values(values, reading)
                                         : first_numbers(codes.names.size());
    }
  }
  const auto is_class = [&](int value) { return std::ranges::count(class_values, value) > 0; };
  const bool all_named = !codes.names.empty() &&
                         std::ranges::all_of(values, is_class, &ValueCounter::value_type::first);
  if (!reading.threshold && !all_named && has_blended_edges(values)) {
    faults.push_back(
        fmt::format("{}: the masks have {} values, most of them only along the edges between "
                    "classes, which were "
                    "blended by resizing; resize masks by the nearest pixel",
                    with_most_values(masks, reading).path.string(), values.size()));
    return labelling;
  }
  const bool numbered =
      codes.names.empty() && !reading.threshold && numbers_objects(masks, reading);
  if (std::ssize(class_values) > kMaxClasses) {
    faults.push_back(fmt::format(
        "{}: with this mask there would be {} classes, and the limit is {}{}",
        first_beyond_limit(masks, reading).path.string(), class_values.size(), kMaxClasses,
        numbered ? "; the values look like numbered objects, which --instances reads" : ""));
    return labelling;
  }
  if (numbered) {
    warn(fmt::format(
        "the values in {} and the other masks are each one patch, like numbered objects, but "
        "are taken as {} classes; pass --instances, or name the classes with --codes",
        with_most_values(masks, reading).path.string(), class_values.size()));
  }
  if (reading.threshold) {
    warn(
        fmt::format("{} has soft edges or JPEG noise; in all masks, values from 128 up are class "
                    "1, and the rest class 0",
                    with_most_values(masks, reading).path.string()));
  }
  labelling.classes = name_classes(class_values, codes, reading, ignore);
  check_coverage(masks, labelling, codes, values, faults);
  return labelling;
}

}  // namespace unet::data
