#include "nn/train/classes/warnings.h"

#include <algorithm>
#include <map>

#include "core/format.h"
#include "core/unicode.h"
#include "data/discover/files.h"
#include "data/text/text_file.h"

namespace unet {
namespace {

/// With `left` for `right`, and `l` for `r`, wherever those are words; as in `LeftLung` too.
std::vector<std::string> words_to_the_left(const std::string& name) {
  std::string spaced;
  for (const char c : name) {
    if (c >= 'A' && c <= 'Z' && !spaced.empty() && spaced.back() >= 'a') spaced += ' ';
    spaced += c;
  }
  std::vector<std::string> words = data::pieces(data::lower_case(spaced), " _-.,()");
  std::ranges::replace(words, "right", "left");
  std::ranges::replace(words, "r", "l");
  return words;
}

}  // namespace

std::optional<std::pair<std::string, std::string>> left_and_right(const ClassList& classes) {
  std::map<std::vector<std::string>, std::string> seen;
  for (const ClassInfo& info : classes) {
    const std::vector<std::string> words = words_to_the_left(info.name);
    if (info.ignored || std::ranges::count(words, "left") + std::ranges::count(words, "l") == 0)
      continue;
    const auto [other, first] = seen.emplace(words, info.name);
    if (!first) return std::pair(other->second, info.name);
  }
  return std::nullopt;
}

std::string some_classes(std::vector<std::string> names) {
  constexpr size_t kMaxNamed = 5;
  const size_t count = names.size();
  names.resize(std::min(count, kMaxNamed));
  return fmt::format("the class{} {}{}", count > 1 ? "es" : "", joined(names),
                     count > kMaxNamed ? fmt::format(" and {} more", count - kMaxNamed) : "");
}

void warn_of_sides(const RunConfig& config, const Notice& warn) {
  data::AugmentationSet kept = config.options.augmentations.value();
  kept.remove(data::AugmentationKind::kFlip);
  kept.remove(data::AugmentationKind::kDihedral);
  const auto sides = left_and_right(config.model.classes);
  if (kept == config.options.augmentations || !sides) return;
  warn(fmt::format("flips mirror the images in {}, but do not swap the classes {} and {}; pass {}",
                   config.options.data.folder().string(), sides->first, sides->second,
                   kept.any() ? "--augment " + joined(kept.names(), ",") : "--no-augment"));
}

void warn_of_unscored(const RunConfig& config, const data::Dataset& dataset, const Notice& warn) {
  const data::DatasetStats& stats = dataset.stats;
  if (config.valid_samples == 0 || !config.model.output().is_mask()) return;
  const std::string& monitor = config.options.monitor;
  const bool all_count = !monitor.starts_with("iou:");
  std::vector<std::string> absent;
  for (size_t c = 0; c < config.model.classes.size(); ++c) {
    const ClassInfo& info = config.model.classes[c];
    const bool counts =
        all_count ? stats.train_pixels[c] > 0 : composed(monitor) == "iou:" + composed(info.name);
    if (counts && !info.ignored && stats.class_pixels[c] == stats.train_pixels[c])
      absent.push_back(info.name);
  }
  if (absent.empty()) return;
  warn(
      fmt::format("no validation image, such as {}, has {}, so {} cannot show how well that is "
                  "found; choose others, as with valid.txt or another --seed",
                  dataset.valid[0].image.path.string(), some_classes(absent), monitor));
}

}  // namespace unet
