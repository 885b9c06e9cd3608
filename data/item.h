#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "core/shape.h"

namespace unet::data {

struct ItemFile {
  std::filesystem::path path;
  uint32_t checksum = 0;
};

struct Item {
  ItemFile image;
  ItemFile mask;
  std::string name;  ///< The image's path from its folder of images.

  // Known once the files have been surveyed.
  Extent extent;      ///< The image's. A mask of another size is scaled to it.
  bool wide = false;  ///< Its levels have 16 bits.
};

}  // namespace unet::data
