#include "kernels/upscale.h"

#include "kernels/map.h"
#include "kernels/math/upscale.h"

namespace unet::kernels {

void upscale(Stream& stream, ConstView levels, ConstView normalization, View y, int64_t top) {
  Map<math::Upscale>::run(stream, Domain::of(y), top, levels, normalization, y);
}

}  // namespace unet::kernels
