#include "data/scan/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "core/unicode.h"

namespace unet::data {
namespace {

using Masks = std::span<const ScannedMask>;

constexpr int kWhite = 255;

struct ValueUse {
  int64_t pixels = 0;
  bool fills_square = false;
};
using ValueCounter = std::map<int, ValueUse>;

bool is_one_bit(const ScannedMask& mask) { return mask.histogram.colours[0].pixel.one_bit; }
bool is_lossy(const ScannedMask& mask) { return mask.histogram.lossy; }

bool only_alpha_varies(Masks masks) {
  std::set<int> colours;
  std::set<int> alphas;
  bool within_one = false;
  for (const auto& [path, histogram] : masks) {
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
  for (const auto& [path, histogram] : masks) {
    has_colours = has_colours || histogram.rgb;
    for (const MaskHistogram::Use& use : histogram.colours) {
      const MaskPixel& pixel = use.pixel;
      all_grey = all_grey && pixel.grey >= 0;
      if (histogram.palette &&
          colour_of_index.try_emplace(pixel.value, pixel.colour).first->second != pixel.colour)
        has_colours = true;
    }
  }
  if (!has_colours) return MaskReading::kValue;
  return all_grey ? MaskReading::kGrey : MaskReading::kColour;
}

ValueCounter count_values(Masks masks, const MaskReading& reading, bool with_one_bit) {
  ValueCounter values;
  for (const ScannedMask& mask : masks) {
    if (is_one_bit(mask) && !with_one_bit) continue;
    for (const auto& [stored, use] : mask.stored(reading)) {
      values[stored].pixels += use->pixels;
      values[stored].fills_square |= use->fills_square;
    }
  }
  return values;
}

bool is_black_and_white(const ValueCounter& values) {
  return values.contains(kWhite) && values.size() == 1 + values.count(0);
}

/// Black and white but for soft edges or a JPEG's noise, with no sign of a third class.
bool is_soft(const ValueCounter& values, bool lossy) {
  constexpr int kNoise = 8;
  int64_t all = 0;
  int64_t extreme = 0;
  bool has_light = false;
  for (const auto& [value, use] : values) {
    const bool between = value > kNoise && value < kWhite - kNoise;
    if (between && use.fills_square) return false;
    all += use.pixels;
    extreme += between || value > kWhite + kNoise ? 0 : use.pixels;
    has_light = has_light || (value >= 128 && value < kWhite);
  }
  return (values.size() > 16 || lossy) && 2 * extreme > all && has_light;
}

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, composed(name), composed) > 0;
}

/// The words of `--ignore` that are not in the codes, as stored values.
std::vector<int> ignored_values(const std::vector<std::string>& ignore, const Codes& codes,
                                MaskReading::Source source) {
  std::vector<int> values;
  for (const std::string& word : ignore) {
    if (has_name(codes.names, word) || has_name(codes.lines, word)) continue;
    constexpr int kGrey = 0x010101;
    const std::optional<int> value = parse_value(word);
    const std::optional<int> colour = parse_colour(word);
    if (source == MaskReading::kColour && (colour || (value && *value <= kWhite))) {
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

void check_coverage(Masks masks, const Labelling& labelling, const Codes& codes,
                    std::vector<std::string>& faults) {
  const Labeller labeller(labelling.classes, labelling.reading);
  const bool by_colour = labelling.reading.source == MaskReading::kColour;
  for (const ScannedMask& mask : masks) {
    for (const auto& [stored, use] : mask.stored(labelling.reading)) {
      if (labeller.label_of(stored)) continue;
      const std::string listed = codes.form == Codes::kNames
                                     ? fmt::format("name only {} classes, 0 to {}",
                                                   codes.names.size(), codes.names.size() - 1)
                                     : "do not list it";
      const std::string word =
          by_colour ? fmt::format("'#{:06x}'", stored) : std::to_string(stored);
      faults.push_back(fmt::format(
          "{}: it has the {}, but the codes {}; add to them, or pass --ignore {}",
          mask.path.string(), describe_stored(stored, labelling.reading), listed, word));
      break;
    }
  }
}

/// Colours mean nothing to codes that list none.
void refuse_colours(Masks masks, std::vector<std::string>& faults) {
  for (const ScannedMask& mask : masks) {
    const auto coloured = std::ranges::find(mask.histogram.colours, -1,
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
    const bool may_be_binary = by_value && (codes.names.empty() || codes.names.size() == 2);
    reading.threshold = may_be_binary && soft;
    if (reading.threshold || (may_be_binary && is_black_and_white(values))) {
      class_values = {0, kWhite};
    } else {
      class_values = codes.names.empty() ? guess_class_values(values, reading)
                                         : first_numbers(codes.names.size());
    }
  }
  if (std::ssize(class_values) > kMaxClasses) {
    faults.push_back(fmt::format(
        "{}: with this mask there would be {} classes, and the limit is {}",
        first_beyond_limit(masks, reading).path.string(), class_values.size(), kMaxClasses));
    return labelling;
  }
  if (reading.threshold) {
    const auto noisiest = std::ranges::max_element(
        masks, {}, [&](const ScannedMask& mask) { return mask.stored(reading).size(); });
    warn(
        fmt::format("{} has soft edges or JPEG noise; in all masks, values from 128 up are class "
                    "1, and the rest class 0",
                    noisiest->path.string()));
  }
  labelling.classes = name_classes(class_values, codes, reading, ignore);
  check_coverage(masks, labelling, codes, faults);
  return labelling;
}

}  // namespace unet::data
