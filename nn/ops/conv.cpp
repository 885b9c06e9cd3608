#include "nn/ops/conv.h"

#include "kernels/conv.h"
#include "nn/ops/across_shards.h"

namespace unet {

namespace {

Tensor conv_of_rows(const Tensor& x, const ConvOperands& operands, const Finish& finish,
                    std::optional<Activation> activation) {
  enum Input : uint8_t { kX, kFilter, kBias, kResidual };
  const Tensor bias = finish.defers_gradient ? operands.bias.detached() : operands.bias;
  const Op op("conv2d", {x, operands.filter, bias, finish.residual});
  const Window& window = operands.window;
  op.require(window.fits(x.extent()), "a window of {} with its padding does not fit {}",
             window.size, x.shape());
  op.require(operands.filter.defined(), "the filter is undefined");
  op.expect("a filter", operands.filter,
            kernels::filter_shape(operands.out_channels, window.size, x.channels()), x.dtype());

  const kernels::Convolution conv{
      .window = window,
      .tf32 = op.context().precision() == Precision::kTf32,
      .activation = op.is_inference() ? activation : std::nullopt,
      // In training, a weight gradient shows what a ReLU has hidden.
      .keeps_nan = x.dtype() == DType::kF16 && op.context().mode() == Mode::kEvaluate};
  Tensor y = op.output(
      x.shape().with_extent(window.output(x.extent())).with_channels(operands.out_channels));
  kernels::conv_forward(op.stream(), conv, x.view(), operands.filter.view(),
                        checked_epilogue(op, y, bias, finish), y.mutable_view());

  trace_window(op, y, window, finish.relu);
  // A frozen convolution keeps no input.
  op.on_backward(y, [conv, input = op.save(x, op.wants(kFilter)), filter = op.save(operands.filter),
                     mask = op.save(y, finish.relu && !finish.defers_gradient)](
                        Backward& pass) mutable {
    const View dy = pass.output_grad();
    kernels::bias_act_backward(pass.stream(), mask.view(), dy, pass.input_grad(kBias));
    mask = {};  // Freed as early as can be, so that dx may take its place.
    const bool narrow = kernels::has_narrow_weight_grad(pass.stream(), conv, input.view(), dy);
    kernels::conv_weight_grad(pass.stream(), conv, input.view(), dy,
                              narrow ? pass.narrow_input_grad(kFilter) : pass.input_grad(kFilter));
    input = {};
    kernels::conv_input_grad(pass.stream(), conv, dy, filter.view(), pass.input_grad(kX));
    pass_gradient(pass, kResidual);
  });
  return activation && !conv.activation ? activate(*activation, y) : y;
}

Tensor conv_of_shards(const Tensor& x, const ConvOperands& operands, const Finish& finish,
                      std::optional<Activation> activation) {
  return across_shards(x, operands.window, finish.residual,
                       [&](const Tensor& rows, const Window& window, const Tensor& residual) {
                         return conv_of_rows(
                             rows, {operands.out_channels, window, operands.filter, operands.bias},
                             {residual, finish.relu, finish.defers_gradient}, activation);
                       });
}

}  // namespace

Tensor conv2d(const Tensor& x, const ConvOperands& operands, const Finish& finish) {
  return conv_of_shards(x, operands, finish, std::nullopt);
}

Tensor conv2d_activated(const Tensor& x, const ConvOperands& operands, Activation activation) {
  return conv_of_shards(x, operands, {}, activation);
}

}  // namespace unet
