#include "kernels/cuda/map.cuh"
#include "kernels/math/dice.h"

namespace unet::kernels::cuda {

template struct Map<math::PixelLogSums>;
template struct Map<math::DiceLoss>;
template struct Map<math::DiceGrad>;
template struct Sum<math::Overlaps>;

}  // namespace unet::kernels::cuda
