#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>
#include "core/shape.h"

namespace unet::test {

// Image files made without the product's encoders: by hand, or by each format's own library.

struct PngForm {
  Extent size;
  char depth = 8;
  char colour_type = 0;
  std::string palette;
  std::string exif;
};
/// `rows` are packed, end to end.
std::string png(const PngForm& form, const std::string& rows);

struct JpegForm {
  Extent size;
  int bands = 3;  ///< 4: CMYK, in which 255 is no ink.
  bool progressive = false;
  std::string exif;
};
std::string jpeg(const JpegForm& form, const std::string& samples);

/// Both have one byte a pixel, and up to 128 colours.
std::string bmp(Extent size, const std::string& palette, const std::string& indices);
std::string gif(Extent size, const std::string& palette, const std::string& indices);

/// A block with one unrelated tag, and then the orientation.
std::string exif(int orientation, bool little_endian = false);

struct TiffForm {
  Extent size;
  int bands = 3;
  int bits = 8;  ///< 32: floats.
  const char* mode = "w";
  int compression = 1;
  bool planar = false;
  bool tiled = false;
  bool alpha = false;
  bool thumbnail_first = false;
  std::string no_data;
  std::vector<double> tie_point;
  uint32_t block = 16;  ///< A strip's rows, or a tile's side.
  bool sparse = false;  ///< The first block is left out.
};
using SampleAt = std::function<double(int64_t y, int64_t x, int64_t band)>;
void write_tiff(const std::filesystem::path& path, const TiffForm& form, const SampleAt& sample);
/// By libtiff itself; empty if there is none.
std::vector<double> tie_point_of(const std::filesystem::path& tiff);

/// An image's samples through the product's decoders.
std::vector<int> samples_of(const std::filesystem::path& path);

}  // namespace unet::test
