#include "kernels/augment.h"

#include "kernels/map.h"
#include "kernels/math/augment.h"

namespace unet::kernels {

void augment(Stream& stream, ConstView packed, ConstView levels, ConstView labels,
             ConstView normalization, View y, View y_labels) {
  Map<math::Augment>::run(stream, Domain::of(y), packed, levels, labels, normalization, y,
                          y_labels);
}

}  // namespace unet::kernels
