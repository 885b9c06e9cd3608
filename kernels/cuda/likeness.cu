#include "kernels/cuda/map.cuh"
#include "kernels/math/likeness.h"

namespace unet::kernels::cuda {

template struct Map<math::ToLevels>;
template struct Sum<math::Likeness>;

}  // namespace unet::kernels::cuda
