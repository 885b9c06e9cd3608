#include "kernels/resize_image.h"

#include "kernels/map.h"
#include "kernels/math/resize_image.h"

namespace unet::kernels {

void resize_images(Stream& stream, ConstView packed, ConstView normalization, View y,
                   const BatchPart& part) {
  Map<math::ResizeImages>::run(stream, Domain::of(y), part, packed, normalization, y);
}

void resize_masks(Stream& stream, ConstView packed, View labels, const BatchPart& part) {
  const Shape rows{labels.shape.n, labels.shape.h, 1, labels.shape.w};
  Map<math::ResizeMasks>::run(stream, {rows}, part, packed, labels);
}

}  // namespace unet::kernels
