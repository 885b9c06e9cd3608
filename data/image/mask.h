#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/image/class_list.h"
#include "data/decode/stack.h"
#include "data/image/raster.h"

namespace unet::data {

/// Opens an image whose samples are whole numbers, in bands that a mask can have. Throws
/// InputError.
Rows open_mask(const std::filesystem::path& path, const Pages& pages = {});

// Stored values that no file can hold.
inline constexpr int kNotGrey = INT32_MIN;
inline constexpr int kNoDataValue =
    INT32_MIN + 1;                           ///< NaN, or the file's no-data value unless that is 0.
inline constexpr int kOddColours = 1 << 24;  ///< Plus a colour that the reading cannot take.

/// A mask's pixel, in each of the ways that a set's reading may take it.
struct MaskPixel {
  int value = kNotGrey;  ///< The grey level or the palette index.
  int grey = kNotGrey;   ///< The same, but a palette is applied.
  int colour = 0;
  bool one_bit = false;

  /// The stored value.
  int read(const MaskReading& reading) const;
};

/// A pixel's samples in one number, without its alpha; or its alpha alone.
using MaskKey = uint64_t;
void colour_keys(const RasterInfo& info, const std::byte* row, std::span<MaskKey> keys);
void alpha_keys(const RasterInfo& info, const std::byte* row, std::span<MaskKey> keys);
MaskPixel pixel_of(const RasterInfo& info, MaskKey colour_key);

/// Such as "value 7" or "colour #00ff00".
std::string describe_stored(int stored, const MaskReading& reading);

/// How one set's masks become labels.
struct Labelling {
  ClassList classes;
  MaskReading reading;

  /// For drawn masks, whose values are the classes' numbers.
  Labelling numbered() const;
  /// Of classes that overlap: the same, as those of a mask with the background before them. An
  /// ignored class then leaves its pixels to the others.
  Labelling with_background() const;
};

/// Turns masks into labels.
class Labeller {
 public:
  explicit Labeller(Labelling labelling);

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
