#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "core/shape.h"
#include "data/decode/stack.h"

namespace unet::data {

class DrawnMask;

enum class Side : uint8_t { kInput, kTarget };

struct ItemFile {
  std::filesystem::path path;
  uint32_t checksum = 0;
  uint64_t stamp = 0;  ///< Its file_stamp() when that was taken; 0 if it was not.
  bool wide = false;   ///< Its levels have 16 bits. Known once the files have been scanned.
  Pages pages;         ///< See open_image().

  /// Fills in the checksum and the stamp, unless the file cannot be read.
  void take_checksum();
  /// Since then. A file that was only touched, or copied over with the same bytes, has not.
  bool has_changed() const;
  void require_unchanged() const;
};

struct Item {
  ItemFile image;
  ItemFile target;    ///< A mask or an image; the image itself if inputs are made of it; or none.
  std::string name;   ///< The image's path from its folder of images; for a slice, as `a.tif[3]`.
  int64_t label = 0;  ///< If it has no target.
  /// The input's, once the files have been scanned. A mask is scaled to it, and an image target is
  /// the set's scale times as large.
  Extent extent;
  /// If no one file holds its mask. The target's path then says where its labels are, if anywhere.
  std::shared_ptr<DrawnMask> drawn;
  int64_t slice = -1;  ///< Its place in its stack, if it is in one.

  const ItemFile& file(Side side) const { return side == Side::kInput ? image : target; }
  ItemFile& file(Side side) { return side == Side::kInput ? image : target; }
  /// The file by which a message names its mask.
  const std::filesystem::path& mask_path() const { return drawn ? image.path : target.path; }
};

}  // namespace unet::data
