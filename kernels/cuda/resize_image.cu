#include "kernels/cuda/map.cuh"
#include "kernels/math/resize_image.h"

namespace unet::kernels::cuda {

template struct Map<math::ResizeImages>;
template struct Map<math::ResizeMasks>;

}  // namespace unet::kernels::cuda
