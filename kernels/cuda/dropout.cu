#include "kernels/cuda/map.cuh"
#include "kernels/math/dropout.h"

namespace unet::kernels::cuda {

template struct Map<math::Dropped>;
template struct Map<math::DroppedUnits>;

}  // namespace unet::kernels::cuda
