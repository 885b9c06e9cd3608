#include "tests/sim/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "tests/sim/grid.h"
#include "tests/sim/machine.h"

namespace unet::sim {

void submit(cudaStream_t stream, dim3 blocks, dim3 threads, const void* kernel,
            const std::vector<KernelOperand>& operands, const std::function<void()>& call) {
  guarded([&](Machine& m) {
    SimStream& queue = m.current_stream(stream);
    const KernelImage& image = KernelImage::of(kernel);
    check_launch_size(blocks, threads, image);

    Task task{"a kernel"};
    for (const KernelOperand& operand : operands) {
      const ConstView& view = operand.view;
      // Some channels of a tensor reach over the others.
      const int64_t gaps = (view.shape.pixels() - 1) * (view.pitch - view.shape.pitch(view.dtype));
      const int64_t bytes = view.bytes() + std::max<int64_t>(gaps, 0) * size_of(view.dtype);
      std::byte* const real = m.memory.translate(queue.device, view.data, bytes);
      const int64_t alignment = is_padded(view.dtype) ? 16 : size_of(view.dtype);
      if (std::bit_cast<uintptr_t>(view.data) % alignment != 0) {
        throw Refusal(cudaErrorMisalignedAddress,
                      fmt::format("a view is misaligned for loads of {} bytes", alignment));
      }
      operand.relocate(real);
      task.accesses.push_back({real, bytes, operand.writes});
      m.counters.kernel_bytes += operand.traffic;
    }
    task.run = [=, &m, &image] { run_grid(blocks, threads, image, call, m.scheduler.random()); };
    m.scheduler.enqueue(queue, std::move(task));
    ++m.counters.launches;
  });
}

}  // namespace unet::sim
