#include "kernels/cuda/map.cuh"
#include "kernels/math/upscale.h"

namespace unet::kernels::cuda {

template struct Map<math::Upscale>;

}  // namespace unet::kernels::cuda
