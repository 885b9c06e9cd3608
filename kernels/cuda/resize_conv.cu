#include "kernels/cuda/map.cuh"
#include "kernels/math/resize_conv.h"

namespace unet::kernels::cuda {

template struct Map<math::TransposedFilter>;
template struct Map<math::TransposedFilterGrad>;

}  // namespace unet::kernels::cuda
