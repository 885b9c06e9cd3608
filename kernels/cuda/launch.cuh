#pragma once

#include <cuda_runtime.h>

#include <type_traits>

#include "core/cuda/check.h"
#include "core/stream.h"

#ifdef UNET_SIMULATOR
#include UNET_SIMULATOR
#endif

namespace unet::kernels::cuda {

struct Grid {
  dim3 blocks;
  dim3 threads;
};

/// Queues a kernel. This is the only place where the product and the simulator's build differ.
template <class... Parameters>
void launch(Stream& stream, void (*kernel)(Parameters...), const Grid& grid,
            const std::type_identity_t<Parameters>&... arguments) {
  static_assert((!std::is_pointer_v<Parameters> && ...),
                "kernels take views, so that their memory can be checked and counted");
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));

  auto* const queue = static_cast<cudaStream_t>(stream.native());
#ifdef UNET_SIMULATOR
  sim::launch(queue, grid.blocks, grid.threads, kernel, arguments...);
#else
  kernel<<<grid.blocks, grid.threads, 0, queue>>>(arguments...);
#endif
  check_cuda(cudaGetLastError(), "a kernel launch");
}

}  // namespace unet::kernels::cuda
