// Prediction in sliding windows. Views of volumes are [slices, H, W, C] here: see by_slices().
#pragma once

#include <array>

#include "core/stream.h"
#include "core/volume/volume.h"

namespace unet::kernels {

/// A view with a volume_shape() of that size, as the same memory with one image a slice.
template <class Byte>
BasicView<Byte> by_slices(const BasicView<Byte>& view, const Index3& size) {
  return view.part(0, {view.shape.n * size[0], size[1], size[2], view.shape.c});
}

/// Which axes of windows of that depth are reversed.
struct Mirror {
  int64_t depth = 1;
  std::array<bool, 3> axes{};
};

/// planes: the bytes of dense floats, [windows, C, D, H, W].
void load_windows(Stream& stream, ConstView planes, const Mirror& mirror, View windows);

/// Writes or adds factor · mirrored x to y, which is fp32.
void add_mirrored(Stream& stream, ConstView x, const Mirror& mirror, float factor, GradView y);

/// Where a window lies in a ring, and where its weights along each axis begin in a table.
struct WindowPlace {
  Index3 corner{};  ///< It may overhang the ring's rows. Slice z is the ring's z modulo its depth.
  Index3 weights{};
};

/// Adds one window's logits to an fp32 ring, each times the product of its three weights.
void blend_window(Stream& stream, ConstView logits, ConstView weights, const WindowPlace& place,
                  View ring);

/// Resamples a ring along the depth and the height, by tables of LinearTap, of which `deep` is read
/// from entry `first_slice` on. rows: fp32, and as wide as the ring.
void interpolate_rows(Stream& stream, ConstView ring, ConstView deep, int64_t first_slice,
                      ConstView down, View rows);

/// Resamples those along the width, and gives each voxel the class of its largest logit. With a
/// `paint_order`, a byte for each class, it gets that of the last class whose logit is above 0.
void choose_labels(Stream& stream, ConstView rows, ConstView across, ConstView paint_order,
                   View labels);

}  // namespace unet::kernels
