#include "nn/ops/volume/conv3d.h"

#include <algorithm>

#include "kernels/volume/conv3d.h"
#include "nn/ops/across_shards.h"
#include "nn/ops/volume/trace_box.h"

namespace unet {
namespace {

/// `depth` has the padding that these slices get.
Tensor conv_of_slices(const Tensor& x, const Conv3dOperands& operands,
                      const kernels::Window& depth) {
  enum Input : uint8_t { kX, kFilter, kBias };
  const Op op("conv3d", {x, operands.filter, operands.bias});
  const auto& [slice, size, stride] = operands.window;
  op.require(x.shape().w == slice.pixels(), "{} has no slices of {}", x.shape(), slice);
  op.require(operands.filter.defined(), "the filter is undefined");
  op.expect("a filter", operands.filter, filter3d_shape(operands.out_channels, size, x.channels()),
            x.dtype());
  op.expect("a bias", operands.bias, Shape::vector(operands.out_channels), DType::kF32);

  const kernels::Convolution conv{
      .window = depth,
      .tf32 = op.context().precision() == Precision::kTf32,
      .slices = kernels::SliceWindow{{slice.h, size[1], stride[1]}, {slice.w, size[2], stride[2]}}};
  Tensor y = op.output({x.shape().n, depth.output(x.extent()).h,
                        operands.window.output_slice().pixels(), operands.out_channels});
  kernels::conv3d_forward(op.stream(), conv, x.view(), operands.filter.view(), operands.bias.view(),
                          y.mutable_view());

  trace_box(op, y, size, stride);
  op.on_backward(y, [conv, input = op.save(x, op.wants(kFilter)),
                     filter = op.save(operands.filter)](Backward& pass) mutable {
    const View dy = pass.output_grad();
    kernels::bias_act_backward(pass.stream(), {}, dy, pass.input_grad(kBias));
    const bool narrow =
        kernels::has_narrow_conv3d_weight_grad(pass.stream(), conv, input.view(), dy);
    kernels::conv3d_weight_grad(
        pass.stream(), conv, input.view(), dy,
        narrow ? pass.narrow_input_grad(kFilter) : pass.input_grad(kFilter));
    input = {};  // So that dx may take its place.
    kernels::conv3d_input_grad(pass.stream(), conv, dy, filter.view(), pass.input_grad(kX));
  });
  return y;
}

}  // namespace

Tensor conv3d(const Tensor& x, const Conv3dOperands& operands) {
  const Window3d& window = operands.window;
  if (!std::ranges::all_of(window.size, [](int64_t side) { return side % 2 == 1; }) ||
      std::ranges::min(window.stride) < 1) {
    throw Error("conv3d: a window needs odd sides, and strides of 1 or more");
  }
  return across_shards(
      x, kernels::Window::same(window.size[0], window.stride[0]), {},
      [&](const Tensor& slices, const kernels::Window& depth, const Tensor& /*residual*/) {
        return conv_of_slices(slices, operands, depth);
      });
}

}  // namespace unet
