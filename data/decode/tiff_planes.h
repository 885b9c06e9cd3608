#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/decode/encoded_file.h"
#include "data/decode/tiff_handle.h"

namespace unet::data {

/// Reads a planar TIFF's strips a row at a time, where one strip may be a whole band. libtiff keeps
/// its place in only one strip, and reads all of that first.
class TiffPlanes {
 public:
  /// Compressed bands each take an open file.
  static constexpr int64_t kMaxCompressed = 32;

  static bool can_read(const TiffHandle& tiff, int64_t planes);
  /// What it holds at once, if the largest strip has so many bytes.
  static int64_t working_bytes(const TiffHandle& tiff, int64_t planes, int64_t largest);

  /// Both must outlive it.
  TiffPlanes(const EncodedFile& file, const TiffHandle& tiff, int64_t planes);

  /// From the top down, in the host's byte order. Refuses the file if that fails.
  void read(int64_t y, int64_t plane, std::span<std::byte> row) const;

 private:
  const EncodedFile& file_;
  const TiffHandle& tiff_;
  std::vector<std::unique_ptr<TiffHandle>> decoders_;  // None, if it is not compressed.
};

}  // namespace unet::data
