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

/// Tiles along one direction of an image: `step` apart, but the last ends where the image does.
struct TileAxis {
  int64_t length;
  int64_t tile;
  int64_t step;
};

/// Adds the logits of the tile at (top, left) into a ring of rows, in which row r of the image is
/// row r % H. A pixel's weight falls towards the tile's edges, where the network sees least, and
/// its weights in all tiles add up to 1. tile: [1, h, w, C]; ring: fp32 [1, H, W, C], with H ≥ h.
void blend(Stream& stream, ConstView tile, const TileAxis& down, const TileAxis& across,
           int64_t top, int64_t left, View ring);

}  // namespace unet::kernels
