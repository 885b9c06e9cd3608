#include "kernels/cuda/map.cuh"
#include "kernels/math/max_pool.h"

namespace unet::kernels::cuda {

template struct Map<math::MaxPool>;
template struct Map<math::MaxPoolGrad>;

}  // namespace unet::kernels::cuda
