#include "kernels/cuda/map.cuh"
#include "kernels/math/concat.h"

namespace unet::kernels::cuda {

template struct Map<math::Concat>;
template struct Map<math::ConcatGrad>;

}  // namespace unet::kernels::cuda
