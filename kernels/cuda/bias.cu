#include "kernels/cuda/map.cuh"
#include "kernels/math/bias.h"

namespace unet::kernels::cuda {

template struct Map<math::BiasAct>;
template struct Map<math::ReluGrad>;
template struct Sum<math::BiasGrad>;
template struct Sum<math::BiasReluGrad>;

}  // namespace unet::kernels::cuda
