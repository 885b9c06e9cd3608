#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// Where x and y lie in images of which they hold only some rows.
struct NearestRows {
  int64_t in_height = 0;
  int64_t out_height = 0;
  int64_t x_top = 0;
  int64_t y_top = 0;

  /// The input rows that these output rows read.
  Interval reach(Interval rows) const;
};

/// PyTorch's nearest neighbour: row d reads row min(⌊d · s⌋, in − 1), with s = in / out and the
/// product both rounded to fp32. That rounding shows in images of over 3,000 rows.
void resize_nearest(Stream& stream, const NearestRows& rows, ConstView x, View y);

void resize_nearest_backward(Stream& stream, const NearestRows& rows, ConstView dy, GradView dx);

}  // namespace unet::kernels
