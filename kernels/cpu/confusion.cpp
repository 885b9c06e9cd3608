#include "kernels/confusion.h"

namespace unet::kernels::cpu {

// One thread: a nanosecond a pixel, beside the microsecond that the network took for it.
void confusion(ConstView predictions, ConstView labels, View counts) {
  const int64_t classes = counts.shape.c;
  for (int64_t pixel = 0; pixel < labels.elements(); ++pixel) {
    const int64_t label = labels.as<uint8_t>()[pixel];
    if (label < classes) ++counts.as<int64_t>()[label * classes + predictions.as<uint8_t>()[pixel]];
  }
}

}  // namespace unet::kernels::cpu
