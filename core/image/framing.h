#pragma once

#include <cstdint>
#include <vector>

#include "core/named.h"
#include "core/shape.h"

namespace unet {

enum class ResizeMode : uint8_t { kSquish, kCrop, kPad, kTile };

template <>
inline constexpr std::array kNames<ResizeMode>{"squish", "crop", "pad", "tile"};

/// How images of any size get to the network's.
struct Framing {
  Extent size;
  ResizeMode mode = ResizeMode::kSquish;

  /// The part of an image that is scaled to `size`, as fastai's Resize takes it. Where it reaches
  /// beyond the image, that is mirrored. `down` and `across`, from 0 to 1, slide it from edge to
  /// edge.
  Rect window(Extent image, double down = 0.5, double across = 0.5) const;
  bool operator==(const Framing&) const = default;
};

/// Whether a window has at least four times the pixels of the size that it is scaled to. It is then
/// reduced to that size first, and rounded to whole levels, which is all that the cache keeps.
constexpr bool is_far_larger(const Rect& window, Extent size) {
  return window.extent().pixels() >= 4 * size.pixels();
}

/// From one tile to the next, but for the last.
int64_t tile_step(int64_t tile);

/// Where tiles start that cover `length` and overlap by at least a quarter. None reaches beyond it,
/// unless one is more than enough.
std::vector<int64_t> tile_starts(int64_t length, int64_t tile);

}  // namespace unet
