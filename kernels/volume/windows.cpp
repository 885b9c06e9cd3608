#include "kernels/volume/windows.h"

#include "kernels/map.h"
#include "kernels/math/volume/windows.h"

namespace unet::kernels {

void load_windows(Stream& stream, ConstView planes, const Mirror& mirror, View windows) {
  Map<math::LoadWindows>::run(stream, Domain::of(windows), planes, mirror, windows);
}

void add_mirrored(Stream& stream, ConstView x, const Mirror& mirror, float factor, GradView y) {
  Map<math::AddMirrored>::run(stream, Domain::of(x), x, mirror, factor, y);
}

void blend_window(Stream& stream, ConstView logits, ConstView weights, const WindowPlace& place,
                  View ring) {
  WindowPlace wrapped = place;
  wrapped.corner[0] %= ring.shape.n;
  Map<math::BlendWindow>::run(stream, Domain::of(logits), logits, weights, wrapped, ring);
}

void interpolate_rows(Stream& stream, ConstView ring, ConstView deep, int64_t first_slice,
                      ConstView down, View rows) {
  Map<math::InterpolateRows>::run(stream, Domain::of(rows), ring, deep, first_slice, down, rows);
}

void choose_labels(Stream& stream, ConstView rows, ConstView across, ConstView paint_order,
                   View labels) {
  Map<math::ChooseLabels>::run(stream, {labels.shape}, rows, across, paint_order, labels);
}

}  // namespace unet::kernels
