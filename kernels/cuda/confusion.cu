#include "kernels/confusion.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/map.h"
#include "kernels/math/labels.h"

namespace unet::kernels::cuda {
namespace {

constexpr int kSharedCells = 64 * 64;
constexpr int64_t kBlockPixels = int64_t{kBlockThreads} * 64;

/// Nearly all pixels hit a few cells of the diagonal, so a block counts in shared memory and adds
/// its totals once. Cells beyond that table, with over 64 classes, go straight to global memory.
/// Integer atomics give the same result in any order.
__global__ void __launch_bounds__(kBlockThreads)
    confusion_kernel(ConstView predictions, ConstView labels, UpdateView counts) {
  __shared__ unsigned block_counts[kSharedCells];
  auto* const totals = counts.as<unsigned long long>();
  const auto classes = static_cast<unsigned>(counts.shape.c);
  const unsigned cells = std::min(classes * classes, unsigned{kSharedCells});

  for (unsigned cell = threadIdx.x; cell < cells; cell += kBlockThreads) block_counts[cell] = 0;
  __syncthreads();

  const int64_t first = blockIdx.x * kBlockPixels;
  const int64_t last = std::min(first + kBlockPixels, labels.elements());
  for (int64_t pixel = first + threadIdx.x; pixel < last; pixel += kBlockThreads) {
    const int64_t label = math::label_at(labels, pixel);
    const int64_t predicted = math::label_at(predictions, pixel);
    if (label < 0 || label >= classes || predicted < 0) continue;
    const int64_t cell = label * classes + predicted;
    if (cell < cells) {
      atomicAdd(&block_counts[cell], 1U);
    } else {
      atomicAdd(&totals[cell], 1ULL);
    }
  }
  __syncthreads();

  for (unsigned cell = threadIdx.x; cell < cells; cell += kBlockThreads) {
    const unsigned long long count = block_counts[cell];
    if (count != 0) atomicAdd(&totals[cell], count);
  }
}

}  // namespace

void confusion(Stream& stream, ConstView predictions, ConstView labels, View counts) {
  const Grid grid{dim3(ceil_div(labels.elements(), kBlockPixels)), dim3(kBlockThreads)};
  launch(stream, confusion_kernel, grid, predictions, labels, counts);
}

}  // namespace unet::kernels::cuda
