#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/image/class_list.h"
#include "data/image/raster.h"

namespace unet::data {

/// Opens an image whose samples are whole numbers, in bands that a mask can have. Throws
/// InputError.
Rows open_mask(const std::filesystem::path& path);

/// A mask's pixel, in each of the ways that a set's reading may take it.
struct MaskPixel {
  int value = -1;  ///< The grey level or the palette index; -1 for an RGB that is not grey.
  int grey = -1;   ///< The same, but a palette is applied.
  int colour = 0;
  bool one_bit = false;

  /// The stored value. A colour that the reading cannot take comes as -1 − colour.
  int read(const MaskReading& reading) const;
};

/// A pixel's samples in one number, without its alpha; or its alpha alone.
using MaskKey = uint64_t;
void colour_keys(const RasterInfo& info, const std::byte* row, std::span<MaskKey> keys);
void alpha_keys(const RasterInfo& info, const std::byte* row, std::span<MaskKey> keys);
MaskPixel pixel_of(const RasterInfo& info, MaskKey colour_key);

/// Such as "value 7" or "colour #00ff00".
std::string describe_stored(int stored, const MaskReading& reading);

/// Turns masks into labels.
class Labeller {
 public:
  Labeller(const ClassList& classes, MaskReading reading);

  /// A stored value's class, even if that is ignored.
  std::optional<int> class_of(int stored) const;
  /// Its class or kIgnoredLabel; nothing if the classes do not cover it.
  std::optional<uint8_t> label_of(int stored) const;

  /// Rows of labels. Reading them throws InputError, with `path`, at a value that is not covered.
  Rows labels(Rows mask, const std::filesystem::path& path) const;

 private:
  ClassList classes_;
  MaskReading reading_;
  std::unordered_map<int, int> class_by_value_;
};

}  // namespace unet::data
