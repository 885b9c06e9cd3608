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
    const auto add = [&](int64_t pixel) {
      const Terms<kRows> terms = evaluate<Math, T>(Site::of(domain, pixel, c), operands...);
      for (size_t row = 0; row < kRows; ++row) total[row] = total[row] + terms[row];
    };
    int64_t pixel = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
    if constexpr (requires { Math::kUnroll; }) {
      // With no test between the sites, their loads are issued together.
      for (; pixel + (Math::kUnroll - 1) * step < domain.pixels(); pixel += Math::kUnroll * step) {
#pragma unroll
        for (int i = 0; i < Math::kUnroll; ++i) add(pixel + i * step);
      }
    }
    for (; pixel < domain.pixels(); pixel += step) add(pixel);
  }
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (size_t row = 0; row < kRows; ++row) staged[row][thread] = total[row];
  __syncthreads();

  // Now a thread a channel, down the block's pixels: neighbours read neighbouring banks.
  const int64_t width = padded(domain.c);
  float* const out = partials.as<float>() + blockIdx.x * partials.pitch + first_channel;
#pragma unroll 1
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
                                                                   View partials,
                                                                   const Operands&... operands) {
  const SumBlock block = SumBlock::of(domain);
  const Grid grid{dim3(partials.shape.pixels(), block.blocks_across),
                  dim3(block.packs, block.pixels)};
  with_element_type<Math>(dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    launch(stream, sum_kernel<Math, T, kRows, Operands...>, grid, domain, partials, operands...);
  });
}

inline constexpr int kJoinGroups = kBlockThreads / kPackSize;

/// A block a pack. x runs over its lanes, which share a 32-byte sector, and y over the parts.
template <class Math, class T, size_t kRows, class... Operands>
__global__ void __launch_bounds__(kBlockThreads, 1)
    join_kernel(ConstView partials, Operands... operands) {
  __shared__ double staged[kRows][kJoinGroups][kPackSize];
  __shared__ Totals<kRows> totals;

  const int64_t width = partials.pitch / kRows;
  const int64_t c = int64_t{blockIdx.x} * kPackSize;
  double sums[kRows] = {};
#pragma unroll 8
  for (int64_t part = threadIdx.y; part < partials.shape.pixels(); part += kJoinGroups) {
    const float* const lane = partials.as<float>() + part * partials.pitch + c + threadIdx.x;
    for (size_t row = 0; row < kRows; ++row) sums[row] += lane[row * width];
  }
  for (size_t row = 0; row < kRows; ++row) staged[row][threadIdx.y][threadIdx.x] = sums[row];
  __syncthreads();

  if (const unsigned row = threadIdx.y; row < kRows) {
    double sum = 0;
    for (int group = 0; group < kJoinGroups; ++group) sum += staged[row][group][threadIdx.x];
    totals[row].lane[threadIdx.x] = sum;
  }
  __syncthreads();
  if (threadIdx.x == 0 && threadIdx.y == 0) evaluate<Math, T>({.c = c}, totals, operands...);
}

template <class Math, size_t kRows, class... Operands>
void Join<Math, void(const Site&, const Totals<kRows>&, const Operands&...)>::run(
    Stream& stream, DType dtype, ConstView partials, const Operands&... operands) {
  static_assert(kRows <= kJoinGroups);
  const Grid grid{dim3(partials.pitch / kRows / kPackSize), dim3(kPackSize, kJoinGroups)};
  with_element_type<Math>(dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    launch(stream, join_kernel<Math, T, kRows, Operands...>, grid, partials, operands...);
  });
}

}  // namespace unet::kernels::cuda
