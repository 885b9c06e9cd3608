#include "kernels/cuda/map.cuh"
#include "kernels/math/sequence/wide_softmax.h"

namespace unet::kernels::cuda {

template struct Map<math::PartialSoftmax>;
template struct Sum<math::JoinSoftmax>;
template struct Map<math::WideSoftmaxGrad>;

}  // namespace unet::kernels::cuda
