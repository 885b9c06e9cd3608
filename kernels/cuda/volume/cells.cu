#include "kernels/cuda/map.cuh"
#include "kernels/math/volume/cells.h"

namespace unet::kernels::cuda {

template struct Map<math::AverageCells>;
template struct Map<math::AverageCellsGrad>;
template struct Map<math::ShuffleConcat>;
template struct Sum<math::ShuffleConcatGrad>;
template struct Join<math::StoreShuffleBiasGrad>;

}  // namespace unet::kernels::cuda
