#include "kernels/cuda/map.cuh"
#include "kernels/math/cast.h"

namespace unet::kernels::cuda {

template struct Map<math::Cast>;

}  // namespace unet::kernels::cuda
