#include "kernels/cuda/map.cuh"
#include "kernels/math/cross_entropy.h"

namespace unet::kernels::cuda {

template struct Sum<math::CountLabelled>;
template struct Sum<math::CrossEntropy>;

}  // namespace unet::kernels::cuda
