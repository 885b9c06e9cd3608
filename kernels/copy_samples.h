#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "kernels/packed_item.h"

namespace unet::kernels {

/// Images in any layout, not owned: what a caller of the library has, as opposed to a tensor.
struct Samples {
  std::byte* data = nullptr;  ///< The first band of the first pixel.
  Sample type = Sample::kU8;
  Shape shape;
  Shape strides;  ///< In bytes. They may be negative, as for BGR, or zero, as for grey.
  bool on_gpu = false;

  /// With the bands side by side, and `row_bytes` from row to row, or if that is 0 no gap.
  static Samples interleaved(const void* data, Sample type, Shape shape, int64_t row_bytes = 0);
  /// N × C × H × W.
  static Samples planar(const void* data, Sample type, Shape shape);
  /// Of U8 or fp32.
  static Samples of(const ConstView& view, bool on_gpu);

  Samples images(Interval which) const;
  Samples part(const Rect& pixels) const;
  Samples rows(Interval which) const { return part({which.first, 0, which.size(), shape.w}); }
  /// All the bytes from the lowest sample to the highest.
  View span() const;
};

/// to = factor · from, rounded if that is an integer. Both lie where the stream's device reaches,
/// and have one shape.
void copy_samples(Stream& stream, const Samples& from, const Samples& to, float factor = 1);

/// Writes entry `n` of a table of items. As a kernel's argument it needs no host memory to last.
void put_item(Stream& stream, const PackedItem& item, int64_t n, View packed);

}  // namespace unet::kernels
