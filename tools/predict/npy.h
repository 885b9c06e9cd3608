#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include "core/file.h"
#include "core/shape.h"

namespace unet::tools {

/// Writes float32 planes, C × H × W, in NumPy's format, some rows at a time from the top. The
/// file appears with the last.
class NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, int64_t channels, Extent extent);

  /// values: C × rows × W.
  void write_rows(std::span<const float> values);

 private:
  std::filesystem::path name_;
  AtomicFile file_;
  int64_t channels_;
  Extent extent_;
  int64_t data_start_ = 0;
  int64_t pixels_done_ = 0;
};

/// Joins such files, of one shape, along a new first axis.
void stack_npy_files(const std::filesystem::path& path,
                     std::span<const std::filesystem::path> slices);

}  // namespace unet::tools
