#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/immovable.h"
#include "core/shape.h"

namespace unet::data {

using unet::Sample;

/// Calls `visit` with a value of the sample's C++ type.
template <class Visit>
auto with_type(Sample sample, const Visit& visit) {
  if (sample == Sample::kU8) return visit(uint8_t{});
  return sample == Sample::kU16 ? visit(uint16_t{}) : visit(float{});
}

using Colour = std::array<uint8_t, 3>;

/// One of the tags that place a GeoTIFF on the earth, as its file has it.
struct GeoTag {
  uint32_t tag = 0;
  uint32_t count = 0;
  std::string bytes;

  bool operator==(const GeoTag&) const = default;
};

/// What the pixels of an image are. They lie row by row, with their bands side by side.
struct RasterInfo {
  Extent extent;
  int64_t bands = 1;  ///< Alpha included.
  Sample sample = Sample::kU8;
  int bits = 8;  ///< Of an integer in the file, whose value is never stretched; 0 for a float.
  bool alpha = false;  ///< The second of two bands is alpha, or the fourth.
  bool white_is_zero = false;
  bool lossy = false;
  std::vector<Colour> palette;  ///< Of 256 colours, if the one band indexes it.
  std::optional<float> no_data;
  std::vector<GeoTag> georeference;
  int64_t working_bytes = 0;  ///< What its decoder holds at once, besides a few rows.
  int white = 0;              ///< The 8-bit sample that stands for 1, if the file names one.
  int orientation = 1;        ///< EXIF's, which has been applied.

  int64_t pixel_bytes() const { return bands * size_of(sample); }
  int64_t row_bytes() const { return extent.w * pixel_bytes(); }
  int64_t bytes() const { return extent.h * row_bytes(); }
};

/// An image that comes a row at a time, from the top, so that its size does not matter.
class RowReader : Immovable {
 public:
  explicit RowReader(RasterInfo info) : info_(std::move(info)) {}
  virtual ~RowReader() = default;

  const RasterInfo& info() const { return info_; }

  /// The next row, which stays until the next call. Damage is certain to have been thrown, as an
  /// InputError, only once the last has been read.
  const std::byte* next_row() { return read_row(next_++); }

 private:
  virtual const std::byte* read_row(int64_t y) = 0;

  RasterInfo info_;
  int64_t next_ = 0;
};

using Rows = std::unique_ptr<RowReader>;

/// Rows that `convert(in, out)` makes of those of `source`. `info` has the same height.
Rows converted(Rows source, RasterInfo info,
               std::function<void(const std::byte*, std::byte*)> convert);

/// The same rows, each shown to `watch` on its way.
Rows watched(Rows source, std::function<void(const std::byte*)> watch);

/// An image in memory.
struct Raster {
  RasterInfo info;
  std::vector<std::byte> pixels = std::vector<std::byte>(info.bytes());

  static Raster read(RowReader& rows);
  static Raster of(Extent extent, int64_t bands, std::span<const uint8_t> samples);

  std::byte* row(int64_t y) { return pixels.data() + y * info.row_bytes(); }
  const std::byte* row(int64_t y) const { return pixels.data() + y * info.row_bytes(); }

  template <class T>
  std::span<const T> samples() const {
    return {reinterpret_cast<const T*>(pixels.data()), pixels.size() / sizeof(T)};
  }
};

Rows rows_of(Raster raster);

}  // namespace unet::data
