#include "kernels/cuda/map.cuh"
#include "kernels/math/filter_norm.h"

namespace unet::kernels::cuda {

template struct Map<math::RowDotParts>;
template struct Map<math::JoinRowDots>;
template struct Map<math::WeightNorm>;
template struct Map<math::WeightNormGrad>;
template struct Map<math::NarrowSums>;
template struct Map<math::Unit>;
template struct Map<math::SpectralNorm>;
template struct Map<math::SpectralNormGrad>;
template struct Sum<math::WeightedRows>;

}  // namespace unet::kernels::cuda
