#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/discover/files.h"

namespace unet::data {

struct FolderPair {
  std::filesystem::path images;
  std::filesystem::path masks;  ///< It may be the same folder; or none, if all masks are missing.
  std::filesystem::path list;   ///< If set, only the images that this file names are items.
  bool only_labelled = false;   ///< An image without a mask is passed over.
  std::filesystem::path group;  ///< It goes before the items' names, where a set has several pairs.
  bool shares_masks = false;    ///< The other parts' masks are in that folder too.
};

struct Layout {
  std::vector<FolderPair> train;
  std::vector<FolderPair> valid;
  std::vector<std::string> warnings;
};

struct LayoutOptions {
  bool of_masks = true;     ///< Images to be restored are known only by their folders' names.
  std::string mask_folder;  ///< The only name that counts, if it is set.
  bool has_rule = false;    ///< `--pair` then tells the masks in any folder from the images.
  bool takes_unlabelled = false;
};

/// Finds the folders of images and masks in one of the layouts of docs/data.md. Throws InputError
/// if it is not clear which are the masks.
std::optional<Layout> recognize_layout(const std::filesystem::path& root,
                                       const LayoutOptions& options);

/// Of two folders that the user has named, which may each hold the parts.
Layout layout_of_named(const std::filesystem::path& images, const std::filesystem::path& masks);

struct Parts {
  std::optional<std::filesystem::path> train;
  std::optional<std::filesystem::path> valid;
};

/// The subfolders with such names.
Parts find_parts(const std::filesystem::path& root);

}  // namespace unet::data
