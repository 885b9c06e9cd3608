#include "kernels/cuda/map.cuh"
#include "kernels/math/volume/instance_norm.h"

namespace unet::kernels::cuda {

template struct Sum<math::InstanceMoments>;
template struct Join<math::InstanceStatistics>;
template struct Map<math::InstanceNorm>;
template struct Sum<math::InstanceNormGradSums>;
template struct Join<math::StoreInstanceGradSums>;
template struct Map<math::InstanceNormParameterGrads>;
template struct Map<math::InstanceNormGrad>;

}  // namespace unet::kernels::cuda
