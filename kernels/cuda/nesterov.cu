#include "kernels/cuda/map.cuh"
#include "kernels/math/nesterov.h"

namespace unet::kernels::cuda {

template struct Map<math::Nesterov>;

}  // namespace unet::kernels::cuda
