#include "kernels/cuda/map.cuh"
#include "kernels/math/volume/patch_loss.h"

namespace unet::kernels::cuda {

template struct Map<math::ShrinkLabels>;
template struct Sum<math::SoftmaxLossSums>;
template struct Sum<math::SigmoidLossSums>;
template struct Map<math::LossOfSums>;
template struct Map<math::SoftmaxLossGrad>;
template struct Map<math::SigmoidLossGrad>;
template struct Sum<math::PatchDecisions>;
template struct Join<math::StorePatchDecisions>;

}  // namespace unet::kernels::cuda
