#include "kernels/cuda/map.cuh"
#include "kernels/math/volume/resample.h"

namespace unet::kernels::cuda {

template struct Map<math::SplineDown>;
template struct Map<math::SplineAcross>;
template struct Map<math::ResampleLabels>;

}  // namespace unet::kernels::cuda
