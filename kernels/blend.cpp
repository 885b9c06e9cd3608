#include "kernels/blend.h"

#include "kernels/map.h"
#include "kernels/math/blend.h"

namespace unet::kernels {

void flip(Stream& stream, ConstView x, Flip how, float factor, GradView y) {
  Map<math::Flipped>::run(stream, Domain::of(x), x, how, factor, y);
}

void blend(Stream& stream, ConstView tile, const TileAxis& down, const TileAxis& across,
           int64_t top, int64_t left, View ring) {
  Map<math::Blend>::run(stream, Domain::of(tile), tile, down, across, top, left, ring);
}

}  // namespace unet::kernels
