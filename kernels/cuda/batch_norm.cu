#include "kernels/cuda/map.cuh"
#include "kernels/math/batch_norm.h"

namespace unet::kernels::cuda {

template struct Sum<math::ShiftedMoments>;
template struct Map<math::UnshiftMoments>;
template struct Map<math::BatchStatistics>;
template struct Map<math::StoredStatistics>;
template struct Map<math::BatchNorm>;
template struct Sum<math::BatchNormGradSums>;
template struct Map<math::BatchNormParameterGrads>;
template struct Map<math::BatchNormGrad>;

}  // namespace unet::kernels::cuda
