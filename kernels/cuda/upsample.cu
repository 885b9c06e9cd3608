#include "kernels/cuda/map.cuh"
#include "kernels/math/upsample.h"

namespace unet::kernels::cuda {

template struct Map<math::Upsample>;
template struct Map<math::BlurredUpsample>;
template struct Sum<math::UpsampleGrad>;
template struct Sum<math::UpsampleGradByBits>;
template struct Sum<math::BlurredUpsampleGrad>;
template struct Join<math::StoreUpsampleBiasGrad>;

}  // namespace unet::kernels::cuda
