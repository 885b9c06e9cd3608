#include "kernels/cuda/map.cuh"
#include "kernels/math/batch_norm.h"

namespace unet::kernels::cuda {

template struct Sum<math::ShiftedMoments>;
template struct Join<math::StoreMoments>;
template struct Join<math::StatisticsOfSums>;
template struct Map<math::StatisticsOfMoments>;
template struct Map<math::StoredStatistics>;
template struct Map<math::BatchNorm>;
template struct Sum<math::BatchNormGradSums>;
template struct Join<math::BatchNormParameterGrads>;
template struct Map<math::BatchNormGrad>;

}  // namespace unet::kernels::cuda
