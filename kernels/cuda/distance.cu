#include "kernels/cuda/map.cuh"
#include "kernels/math/distance.h"

namespace unet::kernels::cuda {

template struct Map<math::DistanceGrad>;
template struct Map<math::Symmetrize>;
template struct Sum<math::Distances>;

}  // namespace unet::kernels::cuda
