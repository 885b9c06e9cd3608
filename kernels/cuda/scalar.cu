#include "kernels/cuda/map.cuh"
#include "kernels/math/scalar.h"

namespace unet::kernels::cuda {

template struct Map<math::Total>;
template struct Map<math::Scale>;
template struct Sum<math::Dot>;

}  // namespace unet::kernels::cuda
