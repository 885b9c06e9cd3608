#include "nn/ops/resize_conv.h"

#include "kernels/conv.h"
#include "kernels/resize_conv.h"

namespace unet {

bool can_resize_conv(const Tensor& x, Extent size) {
  return !x.partition() && x.extent() * 2 == size && x.channels() % kernels::kResizeConvUnit == 0 &&
         x.context().trace() == nullptr;
}

Tensor resize_conv2d(const Tensor& x, const Tensor& skip, const ConvOperands& operands, bool relu) {
  enum Input : uint8_t { kX, kSkip, kFilter, kBias };
  const Op op("resize_conv2d", {x, skip, operands.filter, operands.bias});
  const Shape doubled = x.shape().with_extent(x.extent() * 2);
  const int64_t skip_channels = skip.defined() ? skip.channels() : 0;
  op.require(can_resize_conv(x, doubled.extent()), "cannot double {}", x.shape());
  op.require(operands.window == Window::same(3) && operands.filter.defined(),
             "expected a 3x3 filter with a stride and a padding of 1");
  op.expect("a skip", skip, doubled.with_channels(skip_channels), x.dtype());
  op.expect("a filter", operands.filter,
            kernels::filter_shape(operands.out_channels, 3, x.channels() + skip_channels),
            x.dtype());

  const kernels::ResizeConv conv{x.channels(), op.context().precision() == Precision::kTf32};
  Tensor y = op.output(doubled.with_channels(operands.out_channels));
  kernels::resize_conv_forward(op.stream(), conv, x.view(), skip.view(), operands.filter.view(),
                               checked_epilogue(op, y, operands.bias, {.relu = relu}),
                               y.mutable_view());

  op.on_backward(
      y, [conv, deep = op.save(x, op.wants(kFilter)),
          shallow = op.save(skip, op.wants(kFilter) && skip.defined()),
          filter = op.save(operands.filter), mask = op.save(y, relu)](Backward& pass) mutable {
        const View dy = pass.output_grad();
        kernels::bias_act_backward(pass.stream(), mask.view(), dy, pass.input_grad(kBias));
        kernels::resize_conv_weight_grad(pass.stream(), conv, deep.view(), shallow.view(), dy,
                                         pass.input_grad(kFilter));
        mask = deep = shallow = {};  // So that the gradients may take their place.
        const GradView dx = pass.input_grad(kX);
        kernels::resize_conv_input_grad(pass.stream(), conv, dy, filter.view(), dx,
                                        pass.input_grad(kSkip));
      });
  return y;
}

}  // namespace unet
