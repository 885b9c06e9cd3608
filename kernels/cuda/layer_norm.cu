#include "kernels/cuda/map.cuh"
#include "kernels/math/layer_norm.h"

namespace unet::kernels::cuda {

template struct Map<math::PixelStatistics>;
template struct Map<math::LayerNorm>;
template struct Map<math::LayerNormGradMeans>;
template struct Sum<math::LayerNormGrad>;
template struct Join<math::LayerNormParameterGrads>;

}  // namespace unet::kernels::cuda
