#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/file.h"
#include "data/image/raster.h"

namespace unet::data {

inline constexpr int64_t kMaxImageSide = 1'000'000;
inline constexpr int64_t kMaxPixels = int64_t{1} << 35;
inline constexpr int64_t kMaxBands = 1024;
/// For the forms that cannot be decoded a few rows at a time.
inline constexpr int64_t kMaxWorkingBytes = (int64_t{1} << 31) - 1;

/// An image's file, as its header is taken apart.
class EncodedFile : public InputFile {
 public:
  using InputFile::InputFile;

  [[noreturn]] void refuse(std::string_view cause) const;

  /// `count` bytes, or a refusal as truncated.
  std::string bytes(int64_t offset, int64_t count) const;

  /// For callbacks from C, which must not throw.
  bool try_read(int64_t offset, std::span<std::byte> to) const noexcept;

  /// Refuses a size past the limits.
  void check_limits(const RasterInfo& info) const;
  /// Refuses an image that could not be stored in this file, were it compressed as well as its
  /// format allows.
  void check_room(Extent extent, int64_t min_bytes) const;
};

uint32_t big_endian(std::string_view bytes);
uint32_t little_endian(std::string_view bytes);

inline constexpr int64_t kBestDeflateRatio = 1032;

}  // namespace unet::data
