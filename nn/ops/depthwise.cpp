#include "nn/ops/depthwise.h"

#include "core/op.h"
#include "kernels/bias.h"
#include "kernels/depthwise.h"
#include "nn/ops/across_shards.h"
#include "nn/ops/activation.h"

namespace unet {

namespace {

Tensor depthwise_of_rows(const Tensor& x, const kernels::Window& window, const Tensor& filter,
                         const Tensor& bias, bool with_silu) {
  enum Input : uint8_t { kX, kFilter, kBias };
  const Op op("depthwise_conv2d", {x, filter, bias});
  op.require(kernels::has_depthwise(window),
             "there is no kernel for a window of {} with a stride of {}", window.size,
             window.stride);
  op.require(window.fits(x.extent()), "a window of {} with its padding does not fit {}",
             window.size, x.shape());
  op.require(filter.defined(), "the filter is undefined");
  op.expect("a filter", filter, kernels::depthwise_filter_shape(window.size, x.channels()),
            DType::kF32);
  op.expect("a bias", bias, Shape::vector(x.channels()), DType::kF32);

  Tensor y = op.output(x.shape().with_extent(window.output(x.extent())));
  const bool fuses = with_silu && op.is_inference();
  kernels::depthwise(op.stream(), window, x.view(), filter.view(), bias.view(), fuses,
                     y.mutable_view());

  trace_window(op, y, window);
  op.on_backward(y, [window, input = op.save(x, op.wants(kFilter)),
                     taps = op.save(filter)](Backward& pass) mutable {
    const View dy = pass.output_grad();
    kernels::bias_act_backward(pass.stream(), {}, dy, pass.input_grad(kBias));
    kernels::depthwise_weight_grad(pass.stream(), window, input.view(), dy,
                                   pass.input_grad(kFilter));
    input = {};  // So that dx may take its place.
    kernels::depthwise_input_grad(pass.stream(), window, dy, taps.view(), pass.input_grad(kX));
  });
  return with_silu && !fuses ? silu(y) : y;
}

}  // namespace

Tensor depthwise_conv2d(const Tensor& x, const kernels::Window& window, const Tensor& filter,
                        const Tensor& bias, bool with_silu) {
  return across_shards(
      x, window, {},
      [&](const Tensor& rows, const kernels::Window& over, const Tensor& /*residual*/) {
        return depthwise_of_rows(rows, over, filter, bias, with_silu);
      });
}

}  // namespace unet
