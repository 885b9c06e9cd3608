#include "data/discover/pairing.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "core/error.h"
#include "core/file.h"
#include "core/unicode.h"
#include "data/discover/files.h"
#include "data/discover/text_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;
using PathsByStem = std::map<std::string, std::vector<fs::path>>;

constexpr std::array<std::string_view, 6> kMaskSuffixes{"_mask", "_label", "_seg",
                                                        "_gt",   "_p",     "_l"};

/// Without what people do not take for a difference between names.
std::string folded(const std::string& name) { return lower_case(composed(name)); }
std::string stem_of(fs::path path) { return folded(path.replace_extension()); }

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
      masks, [](const fs::path& mask) { return stem_of(mask).ends_with(kTrainIds); });
  return has_train_ids ? kTrainIds : "_gtfine_labelids";
}

/// The masks by their images' stems. Those of no image are under an empty one.
PathsByStem masks_by_owner(const std::vector<fs::path>& masks, const PathsByStem& images) {
  const std::string city_suffix = cityscapes_suffix(masks);
  PathsByStem owned;
  for (const fs::path& mask : masks) {
    std::string owner = stem_of(mask);
    // A mask with exactly an image's stem belongs to that image, even if it ends like a suffix.
    if (!images.contains(owner)) {
      if (owner.ends_with(city_suffix)) {
        owner = owner.substr(0, owner.size() - city_suffix.size()) + "_leftimg8bit";
      } else if (stem_of(mask.filename()).find("_gtfine_") != std::string::npos) {
        continue;
      }
      owner = without_suffix(owner).value_or(owner);
    }
    owned[images.contains(owner) ? owner : ""].push_back(mask);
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

std::vector<Item> pair_files(const FolderPair& folders, std::vector<std::string>& faults,
                             const Notice& warn) {
  std::vector<fs::path> images = list_images(folders.images);
  std::vector<fs::path> masks = list_images(folders.masks);
  if (resolved(folders.images) == resolved(folders.masks)) {  // Then only a suffix tells a mask.
    std::erase_if(images,
                  [](const fs::path& name) { return without_suffix(stem_of(name)).has_value(); });
    std::erase_if(masks, [](const fs::path& name) { return !without_suffix(stem_of(name)); });
  }
  if (images.empty()) throw InputError("{}: the folder has no images", folders.images.string());

  PathsByStem by_stem;
  for (const fs::path& image : images) by_stem[stem_of(image)].push_back(image);
  PathsByStem masks_of = masks_by_owner(masks, by_stem);

  std::vector<std::string> unknown;
  const std::vector<bool> listed = folders.list.empty() ? std::vector(images.size(), true)
                                                        : listed_in(folders.list, images, unknown);
  for (const std::string& line : unknown)
    faults.push_back(fmt::format("{}: it lists {}, but that is not found in {}",
                                 folders.list.string(), line, folders.images.string()));

  std::vector<Item> items;
  for (size_t index = 0; index < images.size(); ++index) {
    const fs::path& name = images[index];
    std::vector<fs::path> own = masks_of[stem_of(name)];
    drop_masks_of_twins(own, name, by_stem[stem_of(name)]);
    if (!listed[index] || (own.empty() && folders.only_labelled)) continue;
    const fs::path image = folders.images / name;
    if (own.size() == 1) {
      items.push_back({{image}, {folders.masks / own[0]}, name});
    } else if (own.empty()) {
      faults.push_back(fmt::format("{}: {}it has no mask in {}", image.string(),
                                   is_broken_link(image) ? "a link to nothing, and " : "",
                                   folders.masks.string()));
    } else {
      faults.push_back(fmt::format("{}: it has more than one mask: {} and {}", image.string(),
                                   (folders.masks / own[0]).string(),
                                   (folders.masks / own[1]).string()));
    }
  }
  if (const std::vector<fs::path>& orphans = masks_of[""];
      !orphans.empty() && folders.list.empty()) {
    warn(fmt::format("{} has no image and is left out{}", (folders.masks / orphans[0]).string(),
                     orphans.size() > 1 ? fmt::format(", like {} more", orphans.size() - 1) : ""));
  }
  return items;
}

std::vector<bool> listed_in(const fs::path& list, std::span<const fs::path> names,
                            std::vector<std::string>& unknown) {
  // The ways to spell each name, from the surest down: the first that a line has decides.
  std::array<std::multimap<std::string, size_t>, 4> spellings;
  for (size_t index = 0; index < names.size(); ++index) {
    spellings[0].emplace(names[index], index);
    spellings[1].emplace(fs::path(names[index]).replace_extension(), index);
    for (const std::string& whole : {folded(names[index]), stem_of(names[index])}) {
      spellings[2].emplace(whole, index);
      for (size_t slash = 0; (slash = whole.find('/', slash) + 1) != 0;)
        spellings[3].emplace(whole.substr(slash), index);
    }
  }

  std::vector<bool> listed(names.size());
  const auto mark = [&](const std::string& line) {
    for (size_t kind = 0; kind < spellings.size(); ++kind) {
      const auto [first, last] = spellings[kind].equal_range(kind < 2 ? line : folded(line));
      for (auto match = first; match != last; ++match) listed[match->second] = true;
      if (first != last) return true;
    }
    return false;
  };
  for (const std::string& line : lines_of(read_text_file(list))) {
    std::string rest(trimmed(line, "\" \t"));
    if (mark(rest)) continue;
    std::ranges::replace(rest, '\\', '/');
    while (!rest.empty() && !mark(rest))
      rest.erase(0, std::min(rest.find('/'), rest.size() - 1) + 1);
    if (rest.empty()) unknown.push_back(line);
  }
  return listed;
}

}  // namespace unet::data
