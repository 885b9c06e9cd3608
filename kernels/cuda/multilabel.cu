#include "kernels/cuda/map.cuh"
#include "kernels/math/multilabel.h"

namespace unet::kernels::cuda {

template struct Sum<math::BinaryCrossEntropy>;
template struct Sum<math::SigmoidOverlaps>;
template struct Map<math::SigmoidDiceGrad>;
template struct Sum<math::Decisions>;

}  // namespace unet::kernels::cuda
