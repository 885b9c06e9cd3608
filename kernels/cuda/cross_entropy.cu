#include "kernels/cuda/map.cuh"
#include "kernels/math/cross_entropy.h"

namespace unet::kernels::cuda {

template struct Sum<math::CountLabelled>;
template struct Sum<math::CrossEntropy>;
template struct Map<math::CrossEntropyGrad>;

}  // namespace unet::kernels::cuda
