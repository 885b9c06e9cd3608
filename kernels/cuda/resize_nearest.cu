#include "kernels/cuda/map.cuh"
#include "kernels/math/resize_nearest.h"

namespace unet::kernels::cuda {

template struct Map<math::ResizeNearest>;
template struct Map<math::ResizeNearestGrad>;

}  // namespace unet::kernels::cuda
