#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/notice.h"
#include "core/shape.h"

namespace unet::data {

struct Item {
  std::filesystem::path image;
  std::filesystem::path mask;
  std::string name;     ///< The image's path from its folder of images.
  Extent image_extent;  ///< Both are known once the files have been scanned.
  Extent mask_extent;
  uint32_t image_checksum = 0;
  uint32_t mask_checksum = 0;
};

struct FolderPair {
  std::filesystem::path images;
  std::filesystem::path masks;
};

struct Layout {
  FolderPair train;
  std::optional<FolderPair> valid;
};

/// Finds `images` beside `masks`, with or without `train` and `valid` above or below them.
Layout recognize_layout(const std::filesystem::path& root);

/// Pairs each image with its one mask, in byte order of the images' names.
std::vector<Item> pair_files(const FolderPair& folders, const Notice& warn);

}  // namespace unet::data
