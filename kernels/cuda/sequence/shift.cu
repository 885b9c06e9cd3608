#include "kernels/cuda/map.cuh"
#include "kernels/math/sequence/shift.h"

namespace unet::kernels::cuda {

template struct Map<math::Shift>;

}  // namespace unet::kernels::cuda
