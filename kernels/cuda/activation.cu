#include "kernels/cuda/map.cuh"
#include "kernels/math/activation.h"

namespace unet::kernels::cuda {

template struct Map<math::Activate>;
template struct Map<math::ActivateGrad>;

}  // namespace unet::kernels::cuda
