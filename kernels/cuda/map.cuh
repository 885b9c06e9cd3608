#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <stdexcept>
#include <type_traits>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/map.h"

namespace unet::kernels::cuda {

/// Calls `run` with a std::type_identity of the element type that Math should be compiled for.
template <class Math, class Run>
void with_element_type(DType dtype, const Run& run) {
  if constexpr (!Untyped<Math>) {
    if (dtype == DType::kBF16) return run(std::type_identity<__nv_bfloat16>());
    if (dtype == DType::kF16) return run(std::type_identity<__half>());
    if (dtype != DType::kF32) throw std::invalid_argument("activations must be floating-point");
  }
  run(std::type_identity<float>());
}

/// The blocks that a multiprocessor must have room for. With 0 ptxas decides, and would have a Math
/// that keeps much in registers spill some for the sake of occupancy.
template <class Math>
inline constexpr int kResidentBlocks = requires {
  Math::kManyRegisters;
}
? 1 : 0;

/// A thread a pack. Neighbouring threads take neighbouring packs, so a warp's accesses coalesce.
template <class Math, class T, class... Operands>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<Math>)
    map_kernel(Shape domain, Operands... operands) {
  const int64_t packs = ceil_div(domain.c, kPackSize);
  const int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (index >= domain.pixels() * packs) return;
  evaluate<Math, T>(Site::of(domain, index / packs, index % packs * kPackSize), operands...);
}

template <class Math, class... Operands>
void Map<Math, void(const Site&, const Operands&...)>::run(Stream& stream, DType dtype,
                                                           const Shape& domain,
                                                           const Operands&... operands) {
  // 2^31 blocks cover 2^42 elements, more than any card holds, so no thread needs to loop.
  const int64_t blocks = ceil_div(domain.pixels() * ceil_div(domain.c, kPackSize), kBlockThreads);
  const Grid grid{dim3(static_cast<unsigned>(blocks)), dim3(kBlockThreads)};
  with_element_type<Math>(dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    launch(stream, map_kernel<Math, T, Operands...>, grid, domain, operands...);
  });
}

/// Block (part, across) writes its channels of partials[part]. x runs over packs, y over pixels.
template <class Math, class T, size_t kRows, class... Operands>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<Math>)
    sum_kernel(Shape domain, View partials, Operands... operands) {
  __shared__ Pack staged[kRows][kBlockThreads];

  const int64_t block_channels = int64_t{blockDim.x} * kPackSize;
  const int64_t first_channel = blockIdx.y * block_channels;
  const int64_t c = first_channel + int64_t{threadIdx.x} * kPackSize;

  Terms<kRows> total{};
  if (c < domain.c) {
    const int64_t step = int64_t{gridDim.x} * blockDim.y;
    for (int64_t pixel = int64_t{blockIdx.x} * blockDim.y + threadIdx.y; pixel < domain.pixels();
         pixel += step) {
      const Terms<kRows> terms = evaluate<Math, T>(Site::of(domain, pixel, c), operands...);
      for (size_t row = 0; row < kRows; ++row) total[row] = total[row] + terms[row];
    }
  }
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (size_t row = 0; row < kRows; ++row) staged[row][thread] = total[row];
  __syncthreads();

  // Now a thread a channel, down the block's pixels: neighbours read neighbouring banks.
  const int64_t width = padded(domain.c);
  float* const out = partials.as<float>() + blockIdx.x * partials.pitch + first_channel;
  for (unsigned channel = thread; channel < block_channels && first_channel + channel < width;
       channel += blockDim.x * blockDim.y) {
    for (size_t row = 0; row < kRows; ++row) {
      float sum = 0;
      for (unsigned y = 0; y < blockDim.y; ++y) {
        sum += staged[row][y * blockDim.x + channel / kPackSize].lane[channel % kPackSize];
      }
      out[row * width + channel] = sum;
    }
  }
}

template <class Math, size_t kRows, class... Operands>
void Sum<Math, Terms<kRows>(const Site&, const Operands&...)>::run(Stream& stream, DType dtype,
                                                                   const Shape& domain,
                                                                   View partials, View sums,
                                                                   const Operands&... operands) {
  const SumBlock block = SumBlock::of(domain);
  const Grid grid{dim3(partials.shape.pixels(), block.blocks_across),
                  dim3(block.packs, block.pixels)};
  with_element_type<Math>(dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    launch(stream, sum_kernel<Math, T, kRows, Operands...>, grid, domain, partials, operands...);
  });
  join_parts(stream, partials, sums);
}

}  // namespace unet::kernels::cuda
