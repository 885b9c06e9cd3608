#include "kernels/resize_image.h"

#include "kernels/map.h"
#include "kernels/math/resize_image.h"

namespace unet::kernels {

void resize_images(Stream& stream, ConstView packed, ConstView normalization, View y) {
  Map<math::ResizeImages>::run(stream, Domain::of(y), packed, normalization, y);
}

void resize_masks(Stream& stream, ConstView packed, View labels) {
  Map<math::ResizeMasks>::run(stream, Domain::of(labels), packed, labels);
}

}  // namespace unet::kernels
