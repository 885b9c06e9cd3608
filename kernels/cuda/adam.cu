#include "kernels/cuda/map.cuh"
#include "kernels/math/adam.h"

namespace unet::kernels::cuda {

template struct Map<math::PrepareAdam>;
template struct Map<math::Adam>;

}  // namespace unet::kernels::cuda
