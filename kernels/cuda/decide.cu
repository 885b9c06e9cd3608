#include "kernels/cuda/map.cuh"
#include "kernels/math/decide.h"

namespace unet::kernels::cuda {

template struct Map<math::Decide>;
template struct Map<math::DecideLabels>;

}  // namespace unet::kernels::cuda
