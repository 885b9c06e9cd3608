#include "kernels/cuda/map.cuh"
#include "kernels/math/augment.h"

namespace unet::kernels::cuda {

template struct Map<math::Augment<math::StoredLevels>>;
template struct Map<math::Augment<math::MadeLevels>>;
template struct Map<math::AugmentMasks>;
template struct Map<math::GatherClassBits>;

}  // namespace unet::kernels::cuda
