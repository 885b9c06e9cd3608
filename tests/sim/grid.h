#pragma once

#include <vector_types.h>

#include <cstdint>
#include <functional>
#include <random>

#include "tests/sim/kernel_image.h"

namespace unet::sim {

/// The built-in variables of the GPU thread that is running.
struct Position {
  uint3 thread{};
  uint3 block{};
  dim3 threads;
  dim3 blocks;
};

inline Position position;

/// Throws Refusal for sizes that CUDA does not launch.
void check_launch_size(dim3 blocks, dim3 threads, const KernelImage& image);

/// Runs every thread of a launch. Blocks run one at a time, and a block's threads until they meet a
/// barrier or a shuffle, both in shuffled order. Each block finds NaN in its shared memory. Throws
/// Refusal if some can never go on.
void run_grid(dim3 blocks, dim3 threads, const KernelImage& image,
              const std::function<void()>& kernel, std::mt19937_64& random);

// For kernels.
void block_barrier();
/// The value of the lane `distance` further on in the warp, or the caller's own if there is none.
uint64_t shuffle(unsigned mask, uint64_t value, unsigned distance);

}  // namespace unet::sim
