#include "kernels/matmul.h"

#include "core/device.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cuda/conv.h"
#include "kernels/cuda/cublas.h"

namespace unet::kernels {

void matmul(Stream& stream, const MatrixProduct& product, GradView c) {
  if (!c.wanted() || c.elements() == 0) return;
  Device& device = stream.device();
  device.work() += {.flops = 2 * c.shape.pixels() * c.shape.c * product.a.columns(), .launches = 1};
  const int64_t columns = product.b.transposed ? c.shape.c : c.pitch;
  if (device.backend() == Backend::kCpu) return cpu::matmul(device, product, columns, c);
  [[maybe_unused]] const Buffer& workspace = cuda::conv_workspace(device);
  if constexpr (kHasCuda) {
    if (device.runs_kernels()) cuda::matmul(stream, product, columns, c, workspace);
  }
}

}  // namespace unet::kernels
