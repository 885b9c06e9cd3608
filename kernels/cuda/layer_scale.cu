#include "kernels/cuda/map.cuh"
#include "kernels/math/layer_scale.h"

namespace unet::kernels::cuda {

template struct Map<math::LayerScale>;
template struct Sum<math::LayerScaleGrad>;

}  // namespace unet::kernels::cuda
