#pragma once

#include <cstdint>
#include <vector>

#include "data/decode/encoded_file.h"
#include "data/image/raster.h"

namespace unet::data {

/// What a PNG, JPEG, BMP or GIF file says of itself, whichever library then decodes it.
struct Header {
  enum Format : uint8_t { kPng, kJpeg, kBmp, kGif };

  /// A byte of the file to replace.
  struct Patch {
    int64_t offset;
    uint8_t value;
  };

  Format format = kPng;
  RasterInfo info;
  int orientation = 1;
  bool in_passes = false;  ///< Interlaced or progressive: no row is ready before all are.
  int64_t scan_start = 0;  ///< Of a JPEG's compressed data.
  /// These make entry i of the palette the grey level i, for a decoder that always applies it.
  std::vector<Patch> expose_indices;
};

// Each refuses a file that is too short for what it claims.
Header read_png_header(const EncodedFile& file);
Header read_jpeg_header(const EncodedFile& file);
Header read_bmp_header(const EncodedFile& file);
Header read_gif_header(const EncodedFile& file);

}  // namespace unet::data
