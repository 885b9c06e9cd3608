#include "data/volumes/mask_labels.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/codes.h"

namespace unet::data {
namespace {

constexpr int kWhite = 255;

std::vector<int> numbers_in(std::span<const LabelCounts> masks) {
  std::vector<int> numbers;
  for (int number = 0; number < kWhite; ++number) {
    if (std::ranges::any_of(masks, [&](const LabelCounts& one) { return one[number] > 0; }))
      numbers.push_back(number);
  }
  return numbers;
}

VolumeLabels labels_of_numbers(const std::vector<int>& numbers) {
  constexpr int kMaxSparseLabel = 31;
  const int highest = numbers.empty() ? 0 : numbers.back();
  if (highest > kMaxSparseLabel && 2 * std::ssize(numbers) < highest) {
    throw InputError(
        "the masks hold {}, which do not look like the numbers of labels; number those 0, 1, 2 and "
        "so on, or name all up to {} in a codes.txt",
        joined(numbers), highest);
  }
  VolumeLabels labels{.classes = {{"background", {0}}}};
  for (int number = 1; number <= std::max(highest, 1); ++number)
    labels.classes.push_back({std::to_string(number), {number}});
  return labels;
}

/// nnU-Net's ignore label has no output, so it can only be the highest.
void ignore_label(VolumeLabels& labels, const std::string& word) {
  const auto named = std::ranges::find(labels.classes, word, &VolumeLabels::Class::name);
  const std::optional<int> number =
      named != labels.classes.end() ? std::optional(named->numbers.at(0)) : parse_value(word);
  if (labels.ignore && (number == labels.ignore || word == "ignore")) return;
  if (!number) throw InputError("--ignore {}: there is no such label", shell_word(word));
  if (labels.ignore || labels.has_regions() || *number != highest_label(labels) || *number < 2) {
    throw InputError(
        "--ignore {}: as in nnU-Net, one label can be ignored, which is 255 or else the highest "
        "and "
        "in no region, and two others must remain",
        shell_word(word));
  }
  labels.classes.pop_back();
  labels.ignore = number;
}

}  // namespace

int highest_label(const VolumeLabels& labels) {
  int highest = 0;
  for (const VolumeLabels::Class& one : labels.classes) {
    for (const int number : one.numbers) highest = std::max(highest, number);
  }
  return highest;
}

std::string label_fault(const VolumeLabels& labels, const LabelCounts& counts,
                        const std::filesystem::path& mask) {
  const int highest = highest_label(labels);
  for (int number = highest + 1; number <= kWhite; ++number) {
    if (counts[number] == 0 || number == labels.ignore) continue;
    return fmt::format(
        "{}: it holds {}, but the labels are 0 to {}{}; correct the mask or the labels",
        mask.string(), number, highest,
        labels.ignore ? fmt::format(", and {} to ignore", *labels.ignore) : "");
  }
  return {};
}

MaskLabels choose_labels(VolumeLabels named, std::span<const LabelCounts> masks,
                         const std::vector<std::string>& ignore) {
  MaskLabels chosen{named.classes.empty() ? labels_of_numbers(numbers_in(masks))
                                          : std::move(named)};
  VolumeLabels& labels = chosen.labels;
  bool ignores_white = false;
  for (const std::string& word : ignore) {
    if (parse_value(word) == kWhite) {
      ignores_white = true;
    } else {
      ignore_label(labels, word);
    }
  }
  if (std::ranges::none_of(masks, [](const LabelCounts& one) { return one[kWhite] > 0; }))
    return chosen;
  const bool is_black_and_white = !ignores_white && !labels.ignore && highest_label(labels) == 1 &&
                                  std::ranges::none_of(masks, [](const LabelCounts& one) {
                                    return one[1] > 0 && one[kWhite] > 0;
                                  });
  if (is_black_and_white) {
    chosen.white = 1;
  } else if (highest_label(labels) + 1 < kOutsideLabel) {
    labels.ignore = labels.ignore.value_or(highest_label(labels) + 1);
    chosen.white = *labels.ignore;
  }
  return chosen;
}

LabelCounts with_white_as(std::optional<uint8_t> white, LabelCounts counts) {
  if (white) counts[*white] += std::exchange(counts[kWhite], 0);
  return counts;
}

}  // namespace unet::data
