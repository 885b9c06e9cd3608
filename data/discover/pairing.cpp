#include "data/discover/pairing.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <utility>

namespace unet::data {
namespace {

namespace fs = std::filesystem;
using PathsByStem = std::map<std::string, Paths>;

constexpr std::array<std::string_view, 6> kMaskSuffixes{"_mask", "_label", "_seg",
                                                        "_gt",   "_p",     "_l"};

std::optional<std::string> without_suffix(const std::string& stem) {
  for (const std::string_view suffix : kMaskSuffixes) {
    if (stem.ends_with(suffix)) return stem.substr(0, stem.size() - suffix.size());
  }
  return std::nullopt;
}

/// Cityscapes has several files for an image. The two with classes number them differently, so one
/// kind must serve all.
std::string cityscapes_suffix(const std::vector<fs::path>& masks) {
  constexpr const char* kTrainIds = "_gtfine_labeltrainids";
  const bool has_train_ids = std::ranges::any_of(
      masks, [](const fs::path& mask) { return folded_stem(mask).ends_with(kTrainIds); });
  return has_train_ids ? kTrainIds : "_gtfine_labelids";
}

/// The masks by their images' stems. Those of no image are under an empty one.
PathsByStem masks_by_owner(const std::vector<fs::path>& masks, const PathsByStem& images) {
  const std::string city_suffix = cityscapes_suffix(masks);
  PathsByStem owned;
  for (const fs::path& mask : masks) {
    std::string owner = folded_stem(mask);
    // A mask with exactly an image's stem belongs to that image, even if it ends like a suffix.
    if (!images.contains(owner)) {
      if (owner.ends_with(city_suffix)) {
        owner = owner.substr(0, owner.size() - city_suffix.size()) + "_leftimg8bit";
      } else if (folded_stem(mask.filename()).find("_gtfine_") != std::string::npos) {
        continue;
      }
      owner = without_suffix(owner).value_or(owner);
    }
    owned[images.contains(owner) ? owner : ""].push_back(mask);
  }
  return owned;
}

PathsByStem masks_by_rule(const Paths& masks, const PathsByStem& images,
                          const NamePattern& pattern) {
  PathsByStem owned;
  for (const fs::path& mask : masks) {
    if (const std::optional<std::string> key = pattern.key_of(mask))
      owned[images.contains(*key) ? *key : ""].push_back(mask);
  }
  return owned;
}

/// Where the stems of `twins` differ only in case or in form, so do those of their masks.
void drop_masks_of_twins(std::vector<fs::path>& masks, const fs::path& image,
                         const std::vector<fs::path>& twins) {
  std::erase_if(masks, [&](const fs::path& mask) {
    const auto begins = [&](fs::path other) {
      return mask.native().starts_with(other.replace_extension().native());
    };
    return !begins(image) && std::ranges::any_of(twins, begins);
  });
}

}  // namespace

Pairing pair_names(const Paths& images, const Paths& masks, const std::optional<NameRule>& rule) {
  std::vector<std::string> keys;
  PathsByStem by_key;
  for (const fs::path& image : images) {
    keys.push_back(rule ? rule->image.key_of(image).value_or("") : folded_stem(image));
    if (!keys.back().empty()) by_key[keys.back()].push_back(image);
  }
  PathsByStem owned =
      rule ? masks_by_rule(masks, by_key, rule->mask) : masks_by_owner(masks, by_key);

  Pairing pairing{.orphans = std::exchange(owned[""], {})};
  for (const auto& [key, own] : owned) pairing.owned += std::ssize(own);
  for (size_t i = 0; i < images.size(); ++i)
    drop_masks_of_twins(pairing.masks_of.emplace_back(owned[keys[i]]), images[i], by_key[keys[i]]);
  return pairing;
}

bool has_mask_ending(const fs::path& name) { return without_suffix(folded_stem(name)).has_value(); }

}  // namespace unet::data
