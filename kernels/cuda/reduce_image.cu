#include "kernels/cuda/map.cuh"
#include "kernels/math/reduce_image.h"

namespace unet::kernels::cuda {

template struct Map<math::ReduceTaps>;
template struct Map<math::ReduceImage>;

}  // namespace unet::kernels::cuda
