#pragma once

#include <filesystem>
#include <optional>

namespace unet::data {

struct FolderPair {
  std::filesystem::path images;
  std::filesystem::path masks;
  std::filesystem::path list;  ///< If set, only the images that this file names are items.
  bool only_labelled = false;  ///< An image without a mask is passed over.
};

struct Layout {
  FolderPair train;
  std::optional<FolderPair> valid;
};

struct Parts {
  std::optional<std::filesystem::path> train;
  std::optional<std::filesystem::path> valid;
};

/// The subfolders with such names.
Parts find_parts(const std::filesystem::path& root);

/// Whether recognize_layout() would find one.
bool has_layout(const std::filesystem::path& root);

/// Finds the folders of images and masks in one of the layouts of docs/data.md. Throws InputError
/// if there are none.
Layout recognize_layout(const std::filesystem::path& root);

}  // namespace unet::data
