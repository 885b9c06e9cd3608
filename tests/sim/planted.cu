#include "kernels/cuda/launch.cuh"
#include "kernels/math/pack.h"
#include "tests/sim/planted.h"

namespace unet::test {
namespace {

using kernels::cuda::launch;

__global__ void __launch_bounds__(64) reverse_kernel(ConstView x, View y, bool with_barrier) {
  __shared__ float staged[64];
  staged[threadIdx.x] = x.as<float>()[threadIdx.x];
  if (with_barrier) __syncthreads();
  y.as<float>()[threadIdx.x] = staged[63 - threadIdx.x];
}

template <class T>  // As the product's kernels are.
__global__ void __launch_bounds__(32) stage_kernel(ConstView x, View y, unsigned writers) {
  __shared__ T staged[32];
  const unsigned index = blockIdx.x * 32 + threadIdx.x;
  if (blockIdx.x < writers) staged[threadIdx.x] = x.as<T>()[index];
  __syncthreads();
  y.as<T>()[index] = staged[threadIdx.x];
}

__global__ void __launch_bounds__(128) increment_kernel(ConstView x, View y, int64_t count) {
  if (threadIdx.x < count) y.as<float>()[threadIdx.x] = x.as<float>()[threadIdx.x % 64] + 1;
}

__global__ void __launch_bounds__(1) load_pack_kernel(ConstView x, int64_t offset, View y) {
  kernels::store<float>(y, 0, 0, kernels::load<float>(x, 0, offset));
}

__global__ void __launch_bounds__(32) shuffle_kernel(View y, unsigned lanes) {
  if (threadIdx.x >= lanes) return;
  y.as<float>()[threadIdx.x] = __shfl_down_sync(0xFFFFFFFF, static_cast<float>(threadIdx.x), 3);
}

}  // namespace

void reverse(Stream& stream, ConstView x, View y, bool with_barrier) {
  launch(stream, reverse_kernel, {1, 64}, x, y, with_barrier);
}

void stage(Stream& stream, ConstView x, View y, unsigned writers) {
  launch(stream, stage_kernel<float>, {2, 32}, x, y, writers);
}

void increment(Stream& stream, ConstView x, View y, int64_t count, unsigned threads) {
  launch(stream, increment_kernel, {1, threads}, x, y, count);
}

void load_pack(Stream& stream, ConstView x, int64_t offset, View y) {
  launch(stream, load_pack_kernel, {1, 1}, x, offset, y);
}

void shuffle(Stream& stream, View y, unsigned lanes) {
  launch(stream, shuffle_kernel, {1, 32}, y, lanes);
}

}  // namespace unet::test
