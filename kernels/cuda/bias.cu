#include "kernels/cuda/map.cuh"
#include "kernels/math/bias.h"

namespace unet::kernels::cuda {

template struct Map<math::BiasAct>;
template struct Map<math::ReluGrad>;
template struct Sum<math::BiasGrad>;
template struct Map<math::StoreBiasGrad>;

}  // namespace unet::kernels::cuda
