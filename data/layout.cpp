#include "data/layout.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

#include "core/error.h"
#include "data/files.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;
using Names = std::initializer_list<std::string_view>;

const Names kImageFolders{"images", "imgs"};
const Names kMaskFolders{"masks", "labels", "annotations"};
const Names kTrainFolders{"train", "training"};
const Names kValidFolders{"valid", "val", "validation"};
const Names kMaskSuffixes{"_mask", "_label", "_seg", "_gt", "_p", "_l"};

/// The subfolder with the first of these names that there is, in any letter case.
std::optional<fs::path> subfolder(const fs::path& parent, Names names) {
  const std::vector<fs::path> entries = list_folder(parent);
  for (const std::string_view name : names) {
    for (const fs::path& entry : entries) {
      if (lower_case(entry.filename()) == name && fs::is_directory(entry)) return entry;
    }
  }
  return std::nullopt;
}

FolderPair both(const fs::path& images_parent, Names images_names, const fs::path& masks_parent,
                Names masks_names) {
  const auto images = subfolder(images_parent, images_names);
  const auto masks = subfolder(masks_parent, masks_names);
  if (!images) {
    throw InputError("{}: no images: it has no folder '{}'; --images and --targets name any two",
                     images_parent.string(), *images_names.begin());
  }
  if (!masks) {
    throw InputError("{}: no masks: it has no folder '{}'; --images and --targets name any two",
                     masks_parent.string(), *masks_names.begin());
  }
  return {*images, *masks};
}

FolderPair pair_in(const fs::path& parent) {
  return both(parent, kImageFolders, parent, kMaskFolders);
}

std::string stem_of(fs::path path) { return lower_case(path.replace_extension()); }

}  // namespace

Layout recognize_layout(const fs::path& root) {
  if (const auto train = subfolder(root, kTrainFolders); train && !subfolder(root, kImageFolders)) {
    Layout layout{pair_in(*train)};
    if (const auto valid = subfolder(root, kValidFolders)) layout.valid = pair_in(*valid);
    return layout;
  }
  const FolderPair top = pair_in(root);
  if (!subfolder(top.images, kTrainFolders)) return {top};

  Layout layout{both(top.images, kTrainFolders, top.masks, kTrainFolders)};
  if (subfolder(top.images, kValidFolders)) {
    layout.valid = both(top.images, kValidFolders, top.masks, kValidFolders);
  }
  return layout;
}

std::vector<Item> pair_files(const FolderPair& folders, const Notice& warn) {
  const std::vector<fs::path> images = list_images(folders.images);
  if (images.empty()) throw InputError("{}: the folder has no images", folders.images.string());
  std::set<std::string> image_stems;
  for (const fs::path& image : images) image_stems.insert(stem_of(image));

  // A mask with exactly an image's stem belongs to that image, even if it ends like a suffix.
  const auto owner_of = [&](const std::string& stem) {
    if (image_stems.contains(stem)) return stem;
    for (const std::string_view suffix : kMaskSuffixes) {
      if (stem.ends_with(suffix)) return stem.substr(0, stem.size() - suffix.size());
    }
    return stem;
  };
  std::map<std::string, std::vector<fs::path>> masks_of;
  std::vector<fs::path> orphans;
  for (const fs::path& mask : list_images(folders.masks)) {
    const std::string owner = owner_of(stem_of(mask));
    (image_stems.contains(owner) ? masks_of[owner] : orphans).push_back(folders.masks / mask);
  }

  std::vector<Item> items;
  for (const fs::path& name : images) {
    const fs::path image = folders.images / name;
    std::vector<fs::path> masks = masks_of[stem_of(name)];
    // Where the stems of two images differ only in case, so do those of their masks.
    const auto other_case = [&](const fs::path& mask) {
      return !mask.stem().native().starts_with(name.stem().native()) &&
             std::ranges::any_of(images, [&](const fs::path& other) {
               return stem_of(other) == stem_of(name) &&
                      mask.stem().native().starts_with(other.stem().native());
             });
    };
    if (masks.size() > 1) std::erase_if(masks, other_case);
    if (masks.empty()) {
      throw InputError("{}: it has no mask in {}", image.string(), folders.masks.string());
    }
    if (masks.size() > 1) {
      throw InputError("{}: it has more than one mask: {} and {}", image.string(),
                       masks[0].string(), masks[1].string());
    }
    items.push_back({.image = image, .mask = masks[0], .name = name});
  }
  if (!orphans.empty()) {
    warn(fmt::format("{} has no image and is left out{}", orphans[0].string(),
                     orphans.size() > 1 ? fmt::format(", like {} more", orphans.size() - 1) : ""));
  }
  return items;
}

}  // namespace unet::data
