#include "nn/ops/volume/conv_transpose3d.h"

#include "kernels/conv.h"
#include "kernels/volume/cells.h"
#include "nn/ops/volume/conv3d.h"
#include "nn/ops/volume/trace_box.h"

namespace unet {
namespace {

/// The same memory as the filter of a 1×1 convolution from a cell's channels to x's. That one's
/// input gradient is the product wanted here, and its forward pass the gradient.
template <class AnyView>
AnyView as_pointwise(AnyView filter) {
  filter.pitch *= filter.shape.extent().pixels();
  filter.shape = {filter.shape.n, 1, 1, filter.pitch};
  return filter;
}

}  // namespace

Tensor conv_transpose3d_concat(const Tensor& x, const ConvTranspose3dOperands& operands,
                               const Tensor& skip) {
  enum Input : uint8_t { kSkip, kX, kFilter, kBias };
  const Op op("conv_transpose3d_concat", {skip, x, operands.filter, operands.bias});
  op.require(x.defined() && operands.filter.defined() && operands.bias.defined(),
             "one of its inputs is undefined");
  const kernels::Cells cells{operands.stride, operands.slice};
  const int64_t channels = operands.filter.channels();
  op.expect("an input", x, x.shape().with_extent({x.shape().h, cells.coarse.pixels()}),
            skip.dtype());
  op.expect("a skip", skip,
            {x.shape().n, x.shape().h * cells.size[0], cells.fine().pixels(), skip.channels()},
            x.dtype());
  op.expect("a filter", operands.filter, filter3d_shape(x.channels(), cells.size, channels),
            x.dtype());
  op.expect("a bias", operands.bias, Shape::vector(channels), DType::kF32);

  const kernels::Convolution conv{.tf32 = op.context().precision() == Precision::kTf32};
  const Shape packed_shape = x.shape().with_channels(cells.voxels() * padded(channels));
  Tensor y = op.output(skip.shape().with_channels(channels + skip.channels()));
  const Tensor packed = op.output(packed_shape, x.dtype());
  kernels::conv_input_grad(op.stream(), conv, x.view(), as_pointwise(operands.filter.view()),
                           {packed.mutable_view(), GradMode::kOverwrite});
  kernels::shuffle_concat(op.stream(), cells, packed.view(), operands.bias.view(), skip.view(),
                          y.mutable_view());

  trace_box(op, y, cells.size, cells.size);
  op.on_backward(y, [=, input = op.save(x, op.wants(kFilter)),
                     filter = op.save(operands.filter)](Backward& pass) {
    Stream& stream = pass.stream();
    Tensor dy = pass.take_output_grad();
    const GradView dskip = pass.input_grad(kSkip);
    const Tensor dpacked = Tensor::empty(pass.context(), packed_shape, dy.dtype());
    kernels::shuffle_concat_backward(stream, cells, dy.view(), channels, dpacked.mutable_view(),
                                     pass.input_grad(kBias), dskip);
    dy = {};

    if (pass.wants(kFilter)) {
      const bool narrow =
          kernels::has_narrow_weight_grad(stream, conv, dpacked.view(), input.view());
      kernels::conv_weight_grad(
          stream, conv, dpacked.view(), input.view(),
          as_pointwise(narrow ? pass.narrow_input_grad(kFilter) : pass.input_grad(kFilter)));
    }
    kernels::conv_forward_into(stream, conv, dpacked.view(), as_pointwise(filter.view()),
                               pass.input_grad(kX));
  });
  return y;
}

}  // namespace unet
