#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/image/image_format.h"

namespace unet::data {

inline constexpr int64_t kMaxPages = 100'000;

/// Some pages of a TIFF, by their offsets in it.
using Pages = std::vector<uint64_t>;

/// A file's pages at full size: pyramid levels and thumbnails are not among them.
struct Stack {
  /// Each has one page, or one for each channel if the file says that it has such. A file that is
  /// no TIFF is one slice, of no pages.
  std::vector<Pages> slices{{}};
  std::string software;  ///< What wrote the file, if it says.

  int64_t size() const { return std::ssize(slices); }
  int64_t page_count() const { return size() * std::max<int64_t>(std::ssize(slices[0]), 1); }
  /// All pages as the bands of one image.
  Pages flattened() const;
};

/// Only a file named as a TIFF is opened. One that cannot be read is taken for a single image, and
/// refused when that is opened.
Stack read_stack(const std::filesystem::path& path);

/// The same, as a model with that format takes it.
Stack read_stack(const std::filesystem::path& path, const ImageFormat& format);

}  // namespace unet::data
