// The CPU doubles x within Winograd's transform. For cuDNN, x's share is a transposed convolution,
// with 4 products an output in place of 9, and the skip's an ordinary one.

#include "kernels/resize_conv.h"

#include "core/span.h"
#include "kernels/concat.h"
#include "kernels/cpu/conv.h"
#include "kernels/cuda/conv.h"
#include "kernels/map.h"
#include "kernels/math/resize_conv.h"

namespace unet::kernels {
namespace {

/// The convolution from y to x, whose input gradient goes from x to y.
Convolution of_deep(const ResizeConv& conv) { return {{4, 2, Padding::all(1)}, conv.tf32}; }
Convolution of_skip(const ResizeConv& conv) { return {Window::same(3), conv.tf32}; }

/// Counts the FLOPs of the plain ops, and says whether the pass is the CPU's.
bool count_pass(Stream& stream, const Shape& w, const Shape& y) {
  stream.device().work() += {.flops = 2 * y.pixels() * y.c * w.h * w.w * w.c};
  return stream.device().backend() == Backend::kCpu;
}

ScratchTensor transposed_filter(Stream& stream, const ResizeConv& conv, ConstView w,
                                int64_t outputs) {
  ScratchTensor filter(stream, filter_shape(conv.split, 4, outputs), w.dtype);
  Map<math::TransposedFilter>::run(stream, Domain::of(filter.view()), w.channels(0, conv.split),
                                   filter.view());
  return filter;
}

ScratchTensor skip_filter(Stream& stream, const ResizeConv& conv, ConstView w) {
  const ConstView part = w.channels(conv.split, w.shape.c - conv.split);
  ScratchTensor filter(stream, part.shape, w.dtype);
  bias_act(stream, part, {}, filter.view());
  return filter;
}

}  // namespace

void resize_conv_forward(Stream& stream, const ResizeConv& conv, ConstView x, ConstView skip,
                         ConstView w, const Epilogue& epilogue, View y) {
  if (y.elements() == 0) return;
  const Span span(stream, "resize and conv 3x3", ", forward");
  if (count_pass(stream, w.shape, y.shape))
    return cpu::resize_conv_forward(stream.device(), x, skip, w, epilogue, y);

  const bool has_skip = w.shape.c > conv.split;
  cuda::conv_input_grad(stream, of_deep(conv), x,
                        transposed_filter(stream, conv, w, y.shape.c).view(),
                        {y, GradMode::kOverwrite});
  if (has_skip)
    cuda::conv_forward_into(stream, of_skip(conv), skip, skip_filter(stream, conv, w).view(),
                            {y, GradMode::kAdd});
  if (!epilogue.empty()) bias_act(stream, y, epilogue, y);
}

void resize_conv_input_grad(Stream& stream, const ResizeConv& conv, ConstView dy, ConstView w,
                            GradView dx, GradView dskip) {
  if (dy.elements() == 0 || (!dx.wanted() && !dskip.wanted())) return;
  const Span span(stream, "resize and conv 3x3", ", input gradient");
  if (count_pass(stream, w.shape, dy.shape))
    return cpu::resize_conv_input_grad(stream.device(), conv.split, dy, w, dx, dskip);

  if (dx.wanted()) {
    cuda::conv_forward_into(stream, of_deep(conv), dy,
                            transposed_filter(stream, conv, w, dy.shape.c).view(), dx);
  }
  if (dskip.wanted())
    cuda::conv_input_grad(stream, of_skip(conv), dy, skip_filter(stream, conv, w).view(), dskip);
}

void resize_conv_weight_grad(Stream& stream, const ResizeConv& conv, ConstView x, ConstView skip,
                             ConstView dy, GradView dw) {
  if (!dw.wanted()) return;
  const Span span(stream, "resize and conv 3x3", ", weight gradient");
  if (dy.elements() == 0) {
    if (!dw.adds()) stream.zero(dw);
    return;
  }
  if (count_pass(stream, dw.shape, dy.shape))
    return cpu::resize_conv_weight_grad(stream.device(), x, skip, dy, dw);

  const GradView deep(dw.channels(0, conv.split), dw.mode);
  const ScratchFloats transposed(stream, filter_shape(conv.split, 4, dy.shape.c));
  cuda::conv_weight_grad(stream, of_deep(conv), dy, x, {transposed.view(), GradMode::kOverwrite});
  Map<math::TransposedFilterGrad>::run(stream, Domain::of(deep), transposed.view(), deep);
  if (dw.shape.c == conv.split) return;

  const GradView rest(dw.channels(conv.split, skip.shape.c), dw.mode);
  const ScratchFloats plain(stream, rest.shape);
  cuda::conv_weight_grad(stream, of_skip(conv), skip, dy, {plain.view(), GradMode::kOverwrite});
  concat_backward(stream, plain.view(), 0, rest);
}

}  // namespace unet::kernels
