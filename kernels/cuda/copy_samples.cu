#include "kernels/cuda/map.cuh"
#include "kernels/math/copy_samples.h"

namespace unet::kernels::cuda {

template struct Map<math::CopySamples>;
template struct Map<math::PutItem>;

}  // namespace unet::kernels::cuda
