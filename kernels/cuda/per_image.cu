#include "kernels/cuda/map.cuh"
#include "kernels/math/per_image.h"

namespace unet::kernels::cuda {

template struct Map<math::SumRows>;
template struct Map<math::SpreadPerImage>;
template struct Map<math::ScalePerImage>;

}  // namespace unet::kernels::cuda
