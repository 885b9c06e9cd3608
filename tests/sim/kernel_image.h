#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace unet::sim {

/// What a GPU's driver reads from a kernel's binary, and the simulator from its own program.
struct KernelImage {
  int64_t max_threads = 0;                   ///< Of a block, from its launch bounds.
  std::vector<std::span<std::byte>> shared;  ///< The kernel's own `__shared__` variables.

  /// Throws Refusal if the kernel has no launch bounds, or the program no symbols.
  static const KernelImage& of(const void* kernel);
};

}  // namespace unet::sim
