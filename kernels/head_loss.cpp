#include "kernels/head_loss.h"

#include <algorithm>

#include "kernels/map.h"
#include "kernels/math/head_loss.h"
#include "kernels/scalar.h"

namespace unet::kernels {
namespace {

/// Three waves on 132 multiprocessors. As for a Sum, the count does not depend on the card.
constexpr int64_t kMaxBlocks = 1188;
constexpr int64_t kMinTilesPerBlock = 4;

}  // namespace

bool has_head_loss(const Device& device, DType dtype, int64_t channels, int64_t classes) {
  return device.backend() == Backend::kCuda && dtype != DType::kF32 &&
         channels <= kMaxHeadChannels && classes <= kMaxHeadClasses;
}

void head_loss(Stream& stream, const HeadLoss& head, View x, View sums, View loss) {
  const int64_t pixels = x.shape.pixels();
  const int64_t blocks =
      std::min(ceil_div(pixels, kMinTilesPerBlock * cuda::kHeadThreads), kMaxBlocks);
  const ScratchFloats partials(stream, Shape::matrix(blocks * cuda::kHeadWarps, sums.elements()));
  if (Device& device = stream.device(); pixels > 0) {
    int64_t bytes = partials.view().bytes();
    for (const ConstView& operand :
         {head.filter, head.bias, head.labels, head.class_weights, head.count, head.dloss})
      bytes += operand.bytes();
    // The head's forward pass and its two gradients.
    device.work() += {.flops = 3 * (2 * pixels * x.shape.c * head.bias.shape.c),
                      .kernel_bytes = bytes,
                      .launches = 1};
    if constexpr (kHasCuda) {
      if (device.runs_kernels()) cuda::head_loss(stream, head, x, partials.view());
    }
  }
  Join<math::StoreTotals>::run(stream, x.dtype, partials.view(), sums);
  const ConstView last_pack(sums.data + sums.bytes() - kPackSize * sizeof(double),
                            Shape::vector(kPackSize), DType::kF64);
  total(stream, last_pack, 1, head.count, {loss, GradMode::kOverwrite});
}

void head_loss_parameter_grads(Stream& stream, ConstView sums, GradView dfilter, GradView dbias,
                               GradView dfeature_bias) {
  Map<math::HeadParameterGrads>::run(stream, {sums.shape}, sums, dfilter, dbias, dfeature_bias);
}

}  // namespace unet::kernels
