#include "kernels/cuda/map.cuh"
#include "kernels/math/image_quality.h"

namespace unet::kernels::cuda {

template struct Map<math::ToLevels>;
template struct Sum<math::ImageQuality>;

}  // namespace unet::kernels::cuda
