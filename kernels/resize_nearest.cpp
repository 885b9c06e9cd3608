#include "kernels/resize_nearest.h"

#include "kernels/map.h"
#include "kernels/math/resize_nearest.h"

namespace unet::kernels {

using math::NearestAxis;

Interval NearestRows::reach(Interval rows) const {
  if (rows.empty()) return {};
  const NearestAxis axis = NearestAxis::of(in_height, out_height);
  return {axis.source(rows.first), axis.source(rows.end - 1) + 1};
}

void resize_nearest(Stream& stream, const NearestRows& rows, ConstView x, View y) {
  Map<math::ResizeNearest>::run(
      stream, Domain::of(y), NearestAxis::of(rows.in_height, rows.out_height),
      NearestAxis::of(x.shape.w, y.shape.w), rows.x_top, rows.y_top, x, y);
}

void resize_nearest_backward(Stream& stream, const NearestRows& rows, ConstView dy, GradView dx) {
  Map<math::ResizeNearestGrad>::run(
      stream, Domain::of(dx), NearestAxis::of(rows.in_height, rows.out_height),
      NearestAxis::of(dx.shape.w, dy.shape.w), rows.x_top, rows.y_top, dy, dx);
}

}  // namespace unet::kernels
