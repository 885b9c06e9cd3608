#include "kernels/cuda/map.cuh"
#include "kernels/math/sequence/lstm.h"

namespace unet::kernels::cuda {

template struct Map<math::LstmCell>;
template struct Map<math::LstmCellGrad>;

}  // namespace unet::kernels::cuda
