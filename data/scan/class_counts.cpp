#include "data/scan/class_counts.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "data/discover/files.h"
#include "data/discover/text_file.h"
#include "data/image/mask.h"

namespace unet::data {

void count_pixels(Dataset& dataset, std::span<const ScannedMask> masks, const Notice& warn) {
  DatasetStats& stats = dataset.stats;
  const auto& [classes, reading] = stats.labelling;
  const Labeller labeller(classes, reading);
  stats.class_pixels.resize(classes.size());
  stats.train_pixels.resize(classes.size());
  stats.places.resize(classes.size());
  std::vector<int64_t> masks_with(classes.size());
  std::vector<std::vector<int64_t>> erased_in(classes.size());
  bool scores_validation = dataset.valid.empty();

  for (int64_t item = 0; item < dataset.size(); ++item) {
    std::map<int, bool> survives;
    for (const auto& [stored, use] : masks[item].stored(reading)) {
      const std::optional<int> index = labeller.class_of(stored);
      if (!index) continue;
      stats.class_pixels[*index] += use->pixels;
      if (labeller.label_of(stored) == kIgnoredLabel) continue;
      survives[*index] |= use->survives;
      if (item >= std::ssize(dataset.train)) {
        scores_validation |= use->survives || stats.framing.mode == ResizeMode::kTile;
        continue;
      }
      stats.train_pixels[*index] += use->pixels;
      for (const int64_t pixel : use->places) stats.places[*index].push_back({item, pixel});
    }
    for (const auto& [index, seen] : survives) {
      ++masks_with[index];
      if (!seen && stats.framing.mode != ResizeMode::kTile) erased_in[index].push_back(item);
    }
  }

  const std::string folder = masks[0].path.parent_path();
  const auto counted = std::ranges::count_if(masks_with, [](int64_t count) { return count > 0; });
  if (counted == 0) throw InputError("{}: every pixel of every mask is ignored", folder);
  if (std::ranges::max(stats.train_pixels) == 0)
    throw InputError("{}: every pixel of every training mask is ignored", folder);
  stats.scores_validation = scores_validation;
  if (!scores_validation) {
    warn(fmt::format(
        "the validation masks, such as {}, have no pixel that is not ignored, so there is no "
        "validation; choose other images for it",
        masks.back().path.string()));
  }
  if (counted == 1)
    warn(fmt::format("the masks in {}, such as {}, have only one class", folder,
                     masks[0].path.filename().string()));
  for (size_t index = 0; index < classes.size(); ++index) {
    const std::vector<int64_t>& erased = erased_in[index];
    if (erased.empty() || 4 * std::ssize(erased) < masks_with[index]) continue;
    warn(
        fmt::format("shrinking to {} erases the class {} from {} of the {} masks that have it, "
                    "such as {}; try a larger --size, or --resize tile",
                    stats.framing.size, classes[index].name, erased.size(), masks_with[index],
                    masks[erased[0]].path.string()));
  }
}

void count_images(Dataset& dataset, const Notice& warn) {
  DatasetStats& stats = dataset.stats;
  const std::vector<std::string>& names = dataset.codes.names;
  for (const std::string& name : names) stats.labelling.classes.push_back({name});
  stats.train_pixels.resize(names.size());
  for (const Item& item : dataset.train) ++stats.train_pixels[item.label];
  stats.class_pixels = stats.train_pixels;
  for (const Item& item : dataset.valid) ++stats.class_pixels[item.label];

  if (names.size() == 1)
    warn(fmt::format("all images, such as {}, have the one class {}",
                     dataset.train[0].image.path.string(), names[0]));
  std::map<std::string, std::string> spellings;
  for (const std::string& name : names) {
    const std::string& first =
        spellings.try_emplace(lower_case(std::string(trimmed(name, ". "))), name).first->second;
    if (first != name)
      warn(fmt::format("'{}' and '{}' are two classes, though they are spelt nearly alike", first,
                       name));
  }
  const auto unseen = std::ranges::find(
      dataset.valid, 0, [&](const Item& item) { return stats.train_pixels[item.label]; });
  if (unseen != dataset.valid.end())
    warn(fmt::format("no training image has the class {}, which {} has", names[unseen->label],
                     unseen->image.path.string()));
}

}  // namespace unet::data
