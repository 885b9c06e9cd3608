#include "kernels/depthwise.h"

#include "kernels/bias.h"
#include "kernels/map.h"
#include "kernels/math/depthwise.h"

namespace unet::kernels {

namespace {

/// The pixels behind each partial sum of a filter's gradient: enough that writing those costs
/// little.
constexpr int64_t kPartPixels = 256;

/// Runs the Math that is compiled for this window.
template <template <int, int> class Math, class... Operands>
void run_for(Stream& stream, const Window& window, const Domain& domain,
             const Operands&... operands) {
  const bool strided = window.stride == 2;
  if (window.size == 7) return Map<Math<7, 1>>::run(stream, domain, operands...);
  if (window.size == 5 && strided) return Map<Math<5, 2>>::run(stream, domain, operands...);
  if (window.size == 5) return Map<Math<5, 1>>::run(stream, domain, operands...);
  if (strided) return Map<Math<3, 2>>::run(stream, domain, operands...);
  Map<Math<3, 1>>::run(stream, domain, operands...);
}

Domain runs_of(const ConstView& y) {
  return {y.shape.with_extent({y.shape.h, ceil_div(y.shape.w, math::kDepthwiseRun)}), y.dtype};
}

void count_flops(Stream& stream, const Window& window, const Shape& y) {
  stream.device().work() += {.flops = 2 * y.pixels() * y.c * window.size * window.size};
}

}  // namespace

void depthwise(Stream& stream, const Window& window, ConstView x, ConstView w, ConstView bias,
               bool silu, View y) {
  count_flops(stream, window, y.shape);
  run_for<math::Depthwise>(stream, window, runs_of(y),
                           math::DepthwiseOptions{.padding = window.padding, .silu = silu}, x, w,
                           bias, GradView(y, GradMode::kOverwrite));
}

void depthwise_input_grad(Stream& stream, const Window& window, ConstView dy, ConstView w,
                          GradView dx) {
  if (!dx.wanted()) return;
  count_flops(stream, window, dy.shape);
  if (window.stride == 2)
    return Map<math::DepthwiseStridedGrad>::run(stream, Domain::of(dx), window, dy, w, dx);
  const Padding opposite{.top = window.size - 1 - window.padding.top,
                         .left = window.size - 1 - window.padding.left};
  run_for<math::Depthwise>(stream, window, runs_of(dx),
                           math::DepthwiseOptions{.padding = opposite, .flipped = true}, dy, w,
                           ConstView(), dx);
}

void depthwise_weight_grad(Stream& stream, const Window& window, ConstView x, ConstView dy,
                           GradView dw) {
  if (!dw.wanted()) return;
  count_flops(stream, window, dy.shape);
  const int64_t lines = ceil_div(kPartPixels, dy.shape.w);
  const int64_t count = ceil_div(dy.shape.n * dy.shape.h, lines);
  const ScratchFloats parts(stream, Shape::matrix(count, dw.shape.c));
  run_for<math::DepthwiseWeightGrad>(stream, window, {{1, count, window.size, x.shape.c}, x.dtype},
                                     window.padding, lines, x, dy, parts.view());
  bias_act_backward(stream, {}, parts.view(), dw);  // A bias's gradient is a sum of rows, too.
}

}  // namespace unet::kernels
