#include "kernels/cuda/map.cuh"
#include "kernels/math/depthwise.h"

namespace unet::kernels::cuda {

template struct Map<math::Depthwise<3, 1>>;
template struct Map<math::Depthwise<3, 2>>;
template struct Map<math::Depthwise<5, 1>>;
template struct Map<math::Depthwise<5, 2>>;
template struct Map<math::Depthwise<7, 1>>;
template struct Map<math::DepthwiseWeightGrad<3, 1>>;
template struct Map<math::DepthwiseWeightGrad<3, 2>>;
template struct Map<math::DepthwiseWeightGrad<5, 1>>;
template struct Map<math::DepthwiseWeightGrad<5, 2>>;
template struct Map<math::DepthwiseWeightGrad<7, 1>>;
template struct Map<math::DepthwiseStridedGrad>;

}  // namespace unet::kernels::cuda
