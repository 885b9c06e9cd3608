#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/map.h"

namespace unet::kernels::cuda {
namespace {

constexpr int kWarpSize = 32;

/// A warp a column. A block's eight warps take the eight columns that share a 32-byte sector, and
/// the columns come in whole packs, so no warp is out of range.
__global__ void __launch_bounds__(kWarpSize* kPackSize)
    join_parts_kernel(ConstView partials, View sums) {
  const int64_t column = int64_t{blockIdx.x} * kPackSize + threadIdx.y;
  double sum = 0;
  for (int64_t part = threadIdx.x; part < partials.shape.pixels(); part += kWarpSize) {
    sum += partials.as<float>()[part * partials.pitch + column];
  }
  for (unsigned distance = kWarpSize / 2; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(0xFFFFFFFF, sum, distance);
  }
  if (threadIdx.x == 0) sums.as<double>()[column] = sum;
}

}  // namespace

void join_parts(Stream& stream, ConstView partials, View sums) {
  const Grid grid{dim3(partials.pitch / kPackSize), dim3(kWarpSize, kPackSize)};
  launch(stream, join_parts_kernel, grid, partials, sums);
}

}  // namespace unet::kernels::cuda
