#include "kernels/cuda/map.cuh"
#include "kernels/math/mean_pool.h"

namespace unet::kernels::cuda {

template struct Map<math::MeanPool>;
template struct Map<math::MeanPoolGrad>;

}  // namespace unet::kernels::cuda
