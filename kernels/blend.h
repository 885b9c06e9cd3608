#pragma once

#include <cstdint>

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// What joins several predictions into one.

struct Flip {
  bool vertical = false;
  bool horizontal = false;
};

/// y = factor · x, flipped; overwritten or added to, as y says. They do not overlap.
void flip(Stream& stream, ConstView x, Flip how, float factor, GradView y);

/// Adds one tile's logits into a ring of rows, in which row r of the image is row r % H:
/// ring[top + y, left + x] += weights[y] · weights[h + x] · tile[y, x]. All are fp32.
/// tile: [1, h, w, C]; weights: [h + w]; ring: [1, H, W, C], with H ≥ h.
void blend(Stream& stream, ConstView tile, ConstView weights, int64_t top, int64_t left, View ring);

}  // namespace unet::kernels
