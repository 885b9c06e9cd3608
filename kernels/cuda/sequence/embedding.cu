#include "kernels/cuda/map.cuh"
#include "kernels/math/sequence/embedding.h"

namespace unet::kernels::cuda {

template struct Map<math::LookUp>;
template struct Map<math::LinkEqualIds>;
template struct Map<math::LookUpGrad>;

}  // namespace unet::kernels::cuda
