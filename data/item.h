#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include "core/shape.h"

namespace unet::data {

enum class Side : uint8_t { kInput, kTarget };

struct ItemFile {
  std::filesystem::path path;
  uint32_t checksum = 0;
  uint64_t stamp = 0;  ///< Its file_stamp() when that was taken; 0 if it was not.
  bool wide = false;   ///< Its levels have 16 bits. Known once the files have been scanned.
};

struct Item {
  ItemFile image;
  ItemFile target;    ///< A mask or an image; the image itself if inputs are made of it; or none.
  std::string name;   ///< The image's path from its folder of images.
  int64_t label = 0;  ///< If it has no target.
  /// The input's, once the files have been scanned. A mask is scaled to it, and an image target is
  /// the set's scale times as large.
  Extent extent;

  const ItemFile& file(Side side) const { return side == Side::kInput ? image : target; }
  ItemFile& file(Side side) { return side == Side::kInput ? image : target; }
};

}  // namespace unet::data
