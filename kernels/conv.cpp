#include "kernels/conv.h"

#include <fmt/core.h>
#include "core/device.h"
#include "core/span.h"
#include "kernels/cpu/conv.h"
#include "kernels/cuda/conv.h"

namespace unet::kernels {
namespace {

/// Counts one pass, and says whether it is the CPU's. Both back ends also run on a plan device,
/// since their scratch memory differs. A GPU counts what it adds to the product piece by piece.
bool count_pass(Stream& stream, const Convolution& conv, const Shape& x, const Shape& y,
                ConstView addend) {
  const bool on_cpu = stream.device().backend() == Backend::kCpu;
  const int64_t taps = conv.window.size * (conv.slices ? conv.slices->taps() : conv.window.size);
  stream.device().work() +=
      {.flops = 2 * y.pixels() * y.c * taps * x.c, .kernel_bytes = on_cpu ? addend.bytes() : 0};
  return on_cpu;
}

/// Such as "conv 3x3", "conv 3x3/2" with a stride, and "conv 3x3x3/1x2x2".
std::string name_of(const Convolution& conv) {
  const Window& window = conv.window;
  if (!conv.slices) {
    return fmt::format("conv {0}x{0}{1}", window.size,
                       window.stride > 1 ? fmt::format("/{}", window.stride) : "");
  }
  const auto& [down, across] = *conv.slices;
  const std::string stride = fmt::format("/{}x{}x{}", window.stride, down.stride, across.stride);
  return fmt::format("conv {}x{}x{}{}", window.size, down.size, across.size,
                     stride == "/1x1x1" ? "" : stride);
}

}  // namespace

void reserve_conv_workspace(Stream& stream) {
  if (stream.device().backend() == Backend::kCuda) cuda::conv_workspace(stream.device());
}

void conv_forward(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y) {
  if (y.elements() == 0) return;
  const Span span(stream, name_of(conv), ", forward");
  if (count_pass(stream, conv, x.shape, y.shape, epilogue.residual)) {
    cpu::conv_forward(stream.device(), conv, x, w, epilogue, y);
  } else {
    cuda::conv_forward(stream, conv, x, w, epilogue, y);
    if (conv.activation) activate(stream, *conv.activation, y, y);
  }
}

void conv_forward_into(Stream& stream, const Convolution& conv, ConstView x, ConstView w,
                       GradView y) {
  if (!y.wanted() || y.elements() == 0) return;
  const Span span(stream, name_of(conv), ", forward");
  const ConstView addend = y.adds() ? y : ConstView();
  if (count_pass(stream, conv, x.shape, y.shape, addend)) {
    cpu::conv_forward(stream.device(), conv, x, w, {.residual = addend}, y);
  } else {
    cuda::conv_forward_into(stream, conv, x, w, y);
  }
}

void conv_input_grad(Stream& stream, const Convolution& conv, ConstView dy, ConstView w,
                     GradView dx) {
  if (!dx.wanted() || dx.elements() == 0) return;
  const Span span(stream, name_of(conv), ", input gradient");
  if (count_pass(stream, conv, dx.shape, dy.shape, dx.adds() ? dx : View())) {
    cpu::conv_input_grad(stream.device(), conv, dy, w, dx);
  } else {
    cuda::conv_input_grad(stream, conv, dy, w, dx);
  }
}

bool has_narrow_weight_grad(const Stream& stream, const Convolution& conv, ConstView x,
                            ConstView dy) {
  return x && x.dtype != DType::kF32 && cuda::is_one_call(stream, conv, x, dy);
}

void conv_weight_grad(Stream& stream, const Convolution& conv, ConstView x, ConstView dy,
                      GradView dw) {
  if (!dw.wanted()) return;
  const Span span(stream, name_of(conv), ", weight gradient");
  if (dy.elements() == 0) {
    if (!dw.adds()) stream.zero(dw);
  } else if (count_pass(stream, conv, x.shape, dy.shape, dw.adds() ? dw : View())) {
    cpu::conv_weight_grad(stream.device(), conv, x, dy, dw);
  } else {
    cuda::conv_weight_grad(stream, conv, x, dy, dw);
  }
}

}  // namespace unet::kernels
