#include "kernels/pixel_shuffle.h"

#include "kernels/map.h"
#include "kernels/math/pixel_shuffle.h"

namespace unet::kernels {

void pixel_shuffle(Stream& stream, ConstView x, View y) {
  Map<math::PixelShuffle>::run(stream, {x.shape.with_channels(y.shape.c), x.dtype}, x, y);
}

void pixel_shuffle_backward(Stream& stream, ConstView dy, GradView dx) {
  Map<math::PixelShuffleGrad>::run(stream, {dx.shape.with_channels(dy.shape.c), dy.dtype}, dy, dx);
}

}  // namespace unet::kernels
