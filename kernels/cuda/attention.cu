#include "kernels/cuda/map.cuh"
#include "kernels/math/attention.h"

namespace unet::kernels::cuda {

template struct Map<math::LogSums>;
template struct Map<math::ColumnShares>;
template struct Map<math::PixelDots>;
template struct Map<math::ColumnSharesGrad>;

}  // namespace unet::kernels::cuda
