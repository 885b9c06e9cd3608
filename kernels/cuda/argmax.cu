#include "kernels/cuda/map.cuh"
#include "kernels/math/argmax.h"

namespace unet::kernels::cuda {

template struct Map<math::Argmax>;
template struct Map<math::Probabilities>;
template struct Map<math::Sigmoids>;

}  // namespace unet::kernels::cuda
