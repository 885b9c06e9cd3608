#include "data/discover/layout.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "data/discover/files.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;
using Names = std::initializer_list<std::string_view>;

const Names kImageFolders{"images", "imgs", "leftimg8bit", "inputs"};
const Names kMaskFolders{"masks", "labels", "annotations", "gtfine", "targets"};
const Names kTrainFolders{"train", "training"};
const Names kValidFolders{"valid", "val", "validation"};

/// The subfolder with the first of these names that there is, in any letter case. One with images
/// goes before one without, since `labels` or `annotations` may hold boxes.
std::optional<fs::path> subfolder(const fs::path& parent, Names names) {
  const std::vector<fs::path> entries = list_folder(parent);
  std::vector<fs::path> found;
  for (const std::string_view name : names) {
    for (const fs::path& entry : entries) {
      if (lower_case(entry.filename()) != name) continue;
      if (is_broken_link(entry)) throw InputError("{}: a link to nothing", entry.string());
      if (fs::is_directory(entry)) found.push_back(entry);
    }
  }
  if (found.empty()) return std::nullopt;
  const auto filled = std::ranges::find_if(found, [&](const fs::path& folder) {
    return found.size() > 1 && !list_images(folder).empty();
  });
  return filled == found.end() ? found[0] : *filled;
}

fs::path require(const fs::path& parent, Names names, std::string_view what) {
  if (const auto folder = subfolder(parent, names)) return *folder;
  throw InputError("{}: no {}: it has no folder '{}'; --images and --targets name any two",
                   parent.string(), what, *names.begin());
}

FolderPair pair_in(const fs::path& parent) {
  fs::path images = require(parent, kImageFolders, "images");
  return {std::move(images), require(parent, kMaskFolders, "masks")};
}

std::optional<Layout> pascal_voc(const fs::path& root) {
  const auto images = subfolder(root, {"jpegimages"});
  if (!images) return std::nullopt;
  const FolderPair all{*images, require(root, {"segmentationclass"}, "masks"), {}, true};
  const auto sets = subfolder(root, {"imagesets"});
  const auto lists = sets ? subfolder(*sets, {"segmentation"}) : std::nullopt;
  if (!lists || !fs::exists(*lists / "train.txt")) return Layout{all};

  Layout layout{{all.images, all.masks, *lists / "train.txt"}};
  if (fs::exists(*lists / "val.txt")) layout.valid = {all.images, all.masks, *lists / "val.txt"};
  return layout;
}

/// `part` is such as DATA/train. Its masks are in it, or as in SegNet's layout beside it.
FolderPair pair_of_part(const fs::path& part) {
  const std::string beside = lower_case(part.filename()) + "annot";
  if (const auto masks = subfolder(part.parent_path(), {beside})) return {part, *masks};
  return pair_in(part);
}

}  // namespace

Parts find_parts(const fs::path& root) {
  return {subfolder(root, kTrainFolders), subfolder(root, kValidFolders)};
}

bool has_layout(const fs::path& root) {
  try {
    recognize_layout(root);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Layout recognize_layout(const fs::path& root) {
  const bool side_by_side = subfolder(root, kImageFolders) && subfolder(root, kMaskFolders);
  if (const auto voc = side_by_side ? std::nullopt : pascal_voc(root)) return *voc;
  if (const auto train = side_by_side ? std::nullopt : subfolder(root, kTrainFolders)) {
    Layout layout{pair_of_part(*train)};
    if (const auto valid = subfolder(root, kValidFolders)) layout.valid = pair_of_part(*valid);
    return layout;
  }
  const FolderPair top = pair_in(root);
  const auto train = subfolder(top.images, kTrainFolders);
  if (!train) return {top};

  Layout layout{{*train, require(top.masks, kTrainFolders, "masks")}};
  if (const auto valid = subfolder(top.images, kValidFolders))
    layout.valid = {*valid, require(top.masks, kValidFolders, "masks")};
  return layout;
}

}  // namespace unet::data
