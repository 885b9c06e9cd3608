#include "kernels/matmul.h"

#include "core/device.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cuda/conv.h"
#include "kernels/cuda/cublas.h"

namespace unet::kernels {
namespace {

/// Those of the result that are written.
int64_t written_columns(const Matrices& b) {
  return b.transposed ? b.columns() : padded(b.columns());
}

/// `packed` may hold b already, for the CPU.
void run(Stream& stream, const MatrixProduct& product, const Buffer& packed, GradView c) {
  if (!c.wanted() || c.elements() == 0) return;
  if (product.a.columns() == 0) {  // A weight's gradient, on a rank that has no samples.
    if (!c.adds()) stream.zero(c);
    return;
  }
  Device& device = stream.device();
  device.work() += {.flops = 2 * c.shape.pixels() * c.shape.c * product.a.columns(), .launches = 1};
  const int64_t columns = written_columns(product.b);
  if (device.backend() == Backend::kCpu) {
    return packed.bytes() > 0 ? cpu::matmul_packed(device, product, 0, packed, columns, c)
                              : cpu::matmul(device, product, columns, c);
  }
  [[maybe_unused]] const Buffer& workspace = cuda::conv_workspace(device);
  if constexpr (kHasCuda) {
    if (device.runs_kernels()) cuda::matmul(stream, product, columns, c, workspace);
  }
}

}  // namespace

void matmul(Stream& stream, const MatrixProduct& product, GradView c) {
  run(stream, product, {}, c);
}

RightOperand::RightOperand(Stream& stream, const Matrices& b, bool tf32)
    : stream_(stream), b_(b), tf32_(tf32) {
  if (stream.device().backend() == Backend::kCpu)
    packed_ = cpu::pack(stream.device(), b, 0, written_columns(b));
}

void RightOperand::multiply(ConstView a, GradView c) const {
  run(stream_, {.a = {a}, .b = b_, .tf32 = tf32_}, packed_, c);
}

}  // namespace unet::kernels
