#include "kernels/cuda/map.cuh"
#include "kernels/math/pixel_shuffle.h"

namespace unet::kernels::cuda {

template struct Map<math::PixelShuffle>;
template struct Map<math::PixelShuffleGrad>;

}  // namespace unet::kernels::cuda
