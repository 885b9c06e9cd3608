#include "kernels/confusion.h"
#include "kernels/math/labels.h"

namespace unet::kernels::cpu {

// One thread: a nanosecond a pixel, beside the microsecond that the network took for it.
void confusion(ConstView predictions, ConstView labels, View counts) {
  const int64_t classes = counts.shape.c;
  for (int64_t pixel = 0; pixel < labels.elements(); ++pixel) {
    const int64_t label = math::label_at(labels, pixel);
    const int64_t predicted = math::label_at(predictions, pixel);
    if (label >= 0 && label < classes && predicted >= 0)
      ++counts.as<int64_t>()[label * classes + predicted];
  }
}

}  // namespace unet::kernels::cpu
