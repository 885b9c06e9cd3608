#include "kernels/cuda/map.cuh"
#include "kernels/math/volume/patches.h"

namespace unet::kernels::cuda {

template struct Map<math::WarpPatch>;
template struct Map<math::BlurPatch>;
template struct Map<math::LowerResolution>;
template struct Map<math::SummarizeVoxels>;
template struct Map<math::JoinVoxelSummaries>;
template struct Map<math::ChangeContrast>;
template struct Map<math::ApplyGamma>;
template struct Map<math::RestoreMoments>;
template struct Map<math::PatchImages>;
template struct Map<math::PatchLabels>;

}  // namespace unet::kernels::cuda
