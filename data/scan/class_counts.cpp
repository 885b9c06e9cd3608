#include "data/scan/class_counts.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "data/discover/files.h"
#include "data/image/mask.h"
#include "data/text/text_file.h"

namespace unet::data {

namespace {

/// What shrinking to the network's size does to one class.
struct Shrinkage {
  int64_t masks = 0;  ///< That have it.
  int64_t lost = 0;   ///< Of those, the ones that lose all of it.
  PatchCounts patches;
  int64_t pieces = 0;
  const ScannedMask* worst = nullptr;
  int64_t worst_damage = 0;

  void add(const ScannedMask& mask, const MaskHistogram::Use& use) {
    ++masks;
    lost += int{!use.survives};
    patches += use.patches;
    pieces += use.pieces;
    const int64_t damage = int{!use.survives} + use.patches.erased + use.pieces - use.patches.seen;
    if (damage > worst_damage) {
      worst = &mask;
      worst_damage = damage;
    }
  }

  /// Empty if it does little harm.
  std::string harm(const std::string& name) const {
    if (worst == nullptr) return "";
    if (4 * lost >= masks)
      return fmt::format("erases the class {} from {} of the {} masks that have it", name, lost,
                         masks);
    if (10 * patches.erased >= std::max<int64_t>(patches.objects, 1))
      return fmt::format("erases {} of the {} objects of the class {}", patches.erased,
                         patches.objects, name);
    if (pieces >= patches.seen + std::max<int64_t>(patches.objects, 4))
      return fmt::format(
          "breaks the {} objects of the class {} into {} pieces, as it does thin lines",
          patches.seen, name, pieces);
    return "";
  }
};

void warn_of_shrinkage(const Dataset& dataset, const std::vector<Shrinkage>& by_class,
                       const Notice& warn) {
  const DatasetStats& stats = dataset.stats;
  if (stats.framing.mode == ResizeMode::kTile) return;
  constexpr int kMaxNamed = 3;
  const auto commonest = std::ranges::max_element(stats.class_pixels) - stats.class_pixels.begin();
  std::vector<std::string> harms;
  for (int64_t index = 0; index < std::ssize(by_class); ++index) {
    const std::string harm = by_class[index].harm(stats.labelling.classes[index].name);
    if (!harm.empty() && index != commonest)
      harms.push_back(fmt::format("{}, such as in {}", harm, by_class[index].worst->path.string()));
  }
  if (std::ssize(harms) > kMaxNamed + 1) {
    harms[kMaxNamed] = fmt::format("does the like to {} more classes", harms.size() - kMaxNamed);
    harms.resize(kMaxNamed + 1);
  }
  for (const std::string& harm : harms)
    warn(fmt::format("shrinking to {} {}; try a larger --size, or --resize tile",
                     stats.framing.size, harm));
}

/// The uses of one mask's values, added up for each class that is not ignored.
std::map<int, MaskHistogram::Use> count_mask(const ScannedMask& mask, const Labelling& labelling,
                                             const Labeller& labeller, DatasetStats& stats) {
  std::map<int, MaskHistogram::Use> by_class;
  for (const auto& [stored, use] : mask.stored(labelling.reading)) {
    const std::optional<int> index = labeller.class_of(stored);
    if (!index) continue;
    stats.class_pixels[*index] += use->pixels;
    if (labeller.label_of(stored) == kIgnoredLabel) continue;
    MaskHistogram::Use& sum = by_class[*index];
    sum.pixels += use->pixels;
    sum.survives = sum.survives || use->survives;
    sum.places.insert(sum.places.end(), use->places.begin(), use->places.end());
    // Soft edges and noise fall into patches by themselves.
    if (labelling.reading.threshold) continue;
    sum.patches += use->patches;
    sum.pieces += use->pieces;
  }
  return by_class;
}

}  // namespace

void count_pixels(Dataset& dataset, std::span<const ScannedMask> masks, const Notice& warn) {
  DatasetStats& stats = dataset.stats;
  const size_t classes = stats.labelling.classes.size();
  const std::array labellings{stats.labelling, stats.labelling.numbered()};
  const std::array labellers{Labeller(labellings[0]), Labeller(labellings[1])};
  stats.class_pixels.resize(classes);
  stats.train_pixels.resize(classes);
  stats.places.resize(classes);
  std::vector<Shrinkage> shrinkage(classes);
  stats.scores_validation = dataset.valid.empty();

  for (int64_t item = 0; item < dataset.size(); ++item) {
    const ScannedMask& mask = masks[item];
    stats.labelled_pixels += mask.histogram.overlap.labelled;
    stats.overlapped_pixels += mask.histogram.overlap.overlapped;
    for (const auto& [index, use] :
         count_mask(mask, labellings[mask.drawn], labellers[mask.drawn], stats)) {
      shrinkage[index].add(mask, use);
      if (item >= std::ssize(dataset.train)) {
        stats.scores_validation |= use.survives || stats.framing.mode == ResizeMode::kTile;
        continue;
      }
      stats.train_pixels[index] += use.pixels;
      for (const int64_t pixel : use.places) stats.places[index].push_back({item, pixel});
    }
  }
  stats.pixels = std::reduce(stats.class_pixels.begin(), stats.class_pixels.end());

  const std::string folder = masks[0].path.parent_path();
  const auto counted =
      std::ranges::count_if(shrinkage, [](const Shrinkage& one) { return one.masks > 0; });
  if (counted == 0) throw InputError("{}: every pixel of every mask is ignored", folder);
  if (std::ranges::max(stats.train_pixels) == 0)
    throw InputError("{}: every pixel of every training mask is ignored", folder);
  if (!stats.scores_validation) {
    warn(fmt::format(
        "the validation masks, such as {}, have no pixel that is not ignored, so there is no "
        "validation; choose other images for it",
        masks.back().path.string()));
  }
  if (counted == 1)
    warn(fmt::format("the masks in {}, such as {}, have only one class", folder,
                     masks[0].path.filename().string()));
  warn_of_shrinkage(dataset, shrinkage, warn);
}

void count_images(Dataset& dataset, const Notice& warn) {
  DatasetStats& stats = dataset.stats;
  const std::vector<std::string>& names = dataset.codes.names;
  for (const std::string& name : names) stats.labelling.classes.push_back({name});
  stats.train_pixels.resize(names.size());
  for (const Item& item : dataset.train) ++stats.train_pixels[item.label];
  stats.class_pixels = stats.train_pixels;
  for (const Item& item : dataset.valid) ++stats.class_pixels[item.label];
  stats.pixels = dataset.size();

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
