#include "kernels/cuda/map.cuh"
#include "kernels/math/sgd.h"

namespace unet::kernels::cuda {

template struct Map<math::PrepareSgd>;
template struct Map<math::Sgd>;

}  // namespace unet::kernels::cuda
