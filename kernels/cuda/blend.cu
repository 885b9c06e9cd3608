#include "kernels/cuda/map.cuh"
#include "kernels/math/blend.h"

namespace unet::kernels::cuda {

template struct Map<math::Flipped>;
template struct Map<math::Blend>;

}  // namespace unet::kernels::cuda
