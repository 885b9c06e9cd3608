#include "kernels/cuda/map.cuh"
#include "kernels/math/join.h"

namespace unet::kernels::cuda {

template struct Join<math::StoreTotals>;
template struct Join<math::StoreTotalsAsGrad>;

}  // namespace unet::kernels::cuda
