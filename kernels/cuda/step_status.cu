#include "kernels/cuda/map.cuh"
#include "kernels/math/step_status.h"

namespace unet::kernels::cuda {

template struct Map<math::GatherStatus>;
template struct Map<math::AdaptLossScale>;

}  // namespace unet::kernels::cuda
