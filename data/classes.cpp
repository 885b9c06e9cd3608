#include "data/classes.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/labels.h"

namespace unet::data {
namespace {

constexpr int kValues = 65536;
constexpr int kWhite = 255;

std::set<int> ignored_values(const std::vector<std::string>& ignore,
                             const std::vector<std::string>& codes) {
  std::set<int> values;
  for (const std::string& word : ignore) {
    if (std::ranges::count(codes, word) > 0) continue;
    int value = -1;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || end != word.data() + word.size() || value < 0 || value >= kValues) {
      std::string known;
      for (const std::string& code : codes) known.append(known.empty() ? "" : ", ").append(code);
      throw InputError("--ignore {}: neither a mask value nor a class; {}", word,
                       codes.empty() ? "no codes file names any" : "the classes are " + known);
    }
    values.insert(value);
  }
  return values;
}

std::vector<int> first_numbers(size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// The mask value of each class.
std::vector<int> class_values(const ValueCensus& census, size_t codes,
                              const std::set<int>& ignored) {
  const bool black_and_white =
      census.contains(kWhite) && census.size() == 1 + census.count(0) && !ignored.contains(kWhite);
  if (black_and_white && (codes == 0 || codes == 2)) return {0, kWhite};
  if (codes > 0) return first_numbers(codes);

  std::vector<int> present;
  int largest = 1;
  for (const auto& [value, use] : census) {
    present.push_back(value);
    // A far value that is ignored, such as 250 beside 0 to 3, must not count as a class's number.
    if (value != kWhite && (value < 32 || !ignored.contains(value))) largest = value;
  }
  const auto numbers_used = std::ranges::count_if(
      present, [&](int value) { return value <= largest && value != kWhite; });
  if (largest < 32 || 2 * numbers_used > largest) return first_numbers(std::max(largest, 1) + 1);
  return present;
}

}  // namespace

Labelling choose_labelling(const ValueCensus& census, const std::vector<std::string>& codes,
                           const std::vector<std::string>& ignore) {
  const std::set<int> ignored = ignored_values(ignore, codes);
  const std::vector<int> values = class_values(census, codes.size(), ignored);
  if (std::ssize(values) > kMostClasses) {
    throw InputError("{}: with this mask there would be {} classes, and the limit is {}",
                     census.rbegin()->second.example.string(), values.size(), kMostClasses);
  }

  Labelling labelling{.label_of = std::vector<int16_t>(kValues, -1)};
  labelling.label_of[kWhite] = kIgnoredLabel;
  for (const int value : ignored) labelling.label_of[value] = kIgnoredLabel;
  for (size_t index = 0; index < values.size(); ++index) {
    ClassInfo info{codes.empty() ? std::to_string(values[index]) : codes[index], values[index]};
    info.ignored = ignored.contains(info.mask_value) || std::ranges::count(ignore, info.name) > 0;
    labelling.label_of[info.mask_value] =
        static_cast<int16_t>(info.ignored ? kIgnoredLabel : index);
    labelling.classes.push_back(info);
  }

  for (const auto& [value, use] : census) {
    if (labelling.label_of[value] >= 0) continue;
    throw InputError(
        "{}: it has the value {}, but the codes name only {} classes, 0 to {}; add to them, or "
        "pass "
        "--ignore {}",
        use.example.string(), value, codes.size(), codes.size() - 1, value);
  }
  return labelling;
}

}  // namespace unet::data
