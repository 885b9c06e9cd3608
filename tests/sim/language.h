// CUDA C++ for the host compiler. The simulator's build includes this before each .cu file.
#pragma once

// One block runs at a time, on one thread of the host, so shared memory is a static variable.
#define __shared__ static  // NOLINT(bugprone-reserved-identifier)

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "tests/sim/grid.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

// From here on, the project's headers take the branches that they take for nvcc.
#define __CUDACC__
#undef __launch_bounds__
// An attribute is all that can stand there. This one leaves a no-op for each thread before the
// kernel's code, which KernelImage counts.
#define __launch_bounds__(threads, ...) \
  __attribute__((patchable_function_entry(+(threads), +(threads))))

inline constexpr const uint3& threadIdx = unet::sim::position.thread;
inline constexpr const uint3& blockIdx = unet::sim::position.block;
inline constexpr const dim3& blockDim = unet::sim::position.threads;
inline constexpr const dim3& gridDim = unet::sim::position.blocks;

inline void __syncthreads() { unet::sim::block_barrier(); }

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  const uint64_t bits = unet::sim::shuffle(mask, std::bit_cast<Bits>(value), distance);
  return std::bit_cast<T>(static_cast<Bits>(bits));
}

/// Threads switch only at barriers, so this is atomic as it stands.
template <class T>
T atomicAdd(T* address, T value) {
  static_assert(std::is_integral_v<T>, "float atomics make sums depend on the order of threads");
  const T old = *address;
  *address += value;
  return old;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
