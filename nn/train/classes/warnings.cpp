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

void warn_of_sides(const RunConfig& config, const Notice& warn) {
  data::AugmentationSet kept = config.options.augmentations.value();
  kept.remove(data::AugmentationKind::kFlip);
  kept.remove(data::AugmentationKind::kDihedral);
  if (kept == config.options.augmentations) return;
  std::map<std::vector<std::string>, std::string> seen;
  for (const ClassInfo& info : config.model.classes) {
    const std::vector<std::string> words = words_to_the_left(info.name);
    if (info.ignored || std::ranges::count(words, "left") + std::ranges::count(words, "l") == 0)
      continue;
    const auto [other, first] = seen.emplace(words, info.name);
    if (first) continue;
    warn(
        fmt::format("flips mirror the images in {}, but do not swap the classes {} and {}; pass {}",
                    config.options.data.folder().string(), other->second, info.name,
                    kept.any() ? "--augment " + joined(kept.names(), ",") : "--no-augment"));
    return;
  }
}

std::string some_of(std::vector<std::string> names) {
  constexpr size_t kMaxNamed = 5;
  const size_t count = names.size();
  names.resize(std::min(count, kMaxNamed));
  return fmt::format("the class{} {}{}", count > 1 ? "es" : "", joined(names),
                     count > kMaxNamed ? fmt::format(" and {} more", count - kMaxNamed) : "");
}

void warn_of_unscored(const RunConfig& config, const Notice& warn) {
  const data::DatasetStats& stats = config.dataset.stats;
  if (config.valid_requests.empty() || !config.model.output().is_mask()) return;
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
                  config.dataset.valid[0].image.path.string(), some_of(absent), monitor));
}

}  // namespace

void warn_of_classes(const RunConfig& config, const Notice& warn) {
  warn_of_sides(config, warn);
  warn_of_unscored(config, warn);
}

void warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                         const Notice& warn) {
  const std::vector<std::string> names = never_predicted(counts, config.model.classes);
  if (names.empty()) return;
  warn(
      fmt::format("the model never predicts {} in the validation images of {}, which a mean over "
                  "the classes hides; train for longer{}{}",
                  some_of(names), config.options.data.folder().string(),
                  config.options.class_weights ? "" : ", or pass --class-weights auto",
                  config.model.output().is_mask() && config.options.loss == LossKind::kCrossEntropy
                      ? ", or --loss ce+dice"
                      : ""));
}

}  // namespace unet
