#include "kernels/cuda/map.cuh"
#include "kernels/math/global_pool.h"

namespace unet::kernels::cuda {

template struct Map<math::GlobalPool>;
template struct Map<math::GlobalPoolGrad>;

}  // namespace unet::kernels::cuda
