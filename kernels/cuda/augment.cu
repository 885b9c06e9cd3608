#include "kernels/cuda/map.cuh"
#include "kernels/math/augment.h"

namespace unet::kernels::cuda {

template struct Map<math::Augment>;

}  // namespace unet::kernels::cuda
