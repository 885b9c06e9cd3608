#include "kernels/confusion.h"

#include "core/device.h"

namespace unet::kernels {

void confusion(Stream& stream, ConstView predictions, ConstView labels, View counts) {
  if (labels.elements() == 0) return;
  Device& device = stream.device();
  device.work() += {.kernel_bytes = 2 * labels.bytes() + 2 * counts.bytes(), .launches = 1};
  if (!device.runs_kernels()) return;

  if (device.backend() == Backend::kCpu) {
    cpu::confusion(predictions, labels, counts);
  } else if constexpr (kHasCuda) {
    cuda::confusion(stream, predictions, labels, counts);
  }
}

}  // namespace unet::kernels
