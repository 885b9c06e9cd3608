#include "kernels/cuda/map.cuh"
#include "kernels/math/non_finite.h"

namespace unet::kernels::cuda {

template struct Sum<math::CountNonFinite>;

}  // namespace unet::kernels::cuda
