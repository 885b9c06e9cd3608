#include "kernels/cuda/map.cuh"
#include "kernels/math/volume/windows.h"

namespace unet::kernels::cuda {

template struct Map<math::LoadWindows>;
template struct Map<math::AddMirrored>;
template struct Map<math::BlendWindow>;
template struct Map<math::InterpolateRows>;
template struct Map<math::ChooseLabels>;

}  // namespace unet::kernels::cuda
