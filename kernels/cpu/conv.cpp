#include "kernels/cpu/conv.h"

#include <algorithm>

#include "kernels/cpu/direct.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/winograd.h"
#include "kernels/resize_conv.h"

namespace unet::kernels::cpu {
namespace {

/// A tile costs 36 products for up to 16 pixels, and a pixel 9 done directly. Winograd must save a
/// third to repay its transforms, which a map of 2×2 does not.
bool suits_winograd(const Window& window, Extent output) {
  const int64_t tiles = ceil_div(output.h, kTileSize) * ceil_div(output.w, kTileSize);
  return window.size == 3 && window.stride == 1 && 3 * kPlanes * tiles <= 18 * output.pixels();
}

void begin_pass(Device& device, const ConstView& activations) {
  require_fp32(activations.dtype);
  device.work() += {.launches = 1};
}

/// No way of computing a filter's gradient writes them.
void zero_padding_rows(const Device& device, int64_t outputs, const GradView& dw) {
  if (!device.runs_kernels() || dw.adds()) return;
  std::fill(dw.as<float>() + dw.pixel(outputs, 0, 0) * dw.pitch, dw.as<float>() + dw.elements(),
            0.0F);
}

}  // namespace

void conv_forward(Device& device, const Convolution& conv, ConstView x, ConstView w,
                  const Epilogue& epilogue, View y) {
  begin_pass(device, x);
  const Filter filter{w, Filter::kForward};
  if (suits_winograd(conv.window, y.shape.extent()) && !conv.activation) {
    winograd_convolve(device, conv.window.padding, {x}, filter, {y.shape, y, epilogue});
  } else {
    direct_forward(device, conv, x, filter, epilogue, y);
  }
}

void conv_input_grad(Device& device, const Window& window, ConstView dy, ConstView w, GradView dx) {
  begin_pass(device, dy);
  const Filter filter{w, Filter::kBackward};
  const Epilogue epilogue{.residual = dx.adds() ? dx : ConstView()};
  if (suits_winograd(window, dy.shape.extent())) {
    const Padding& p = window.padding;
    winograd_convolve(device, {2 - p.top, 2 - p.bottom, 2 - p.left, 2 - p.right}, {dy}, filter,
                      {dx.shape, dx, epilogue});
  } else {
    direct_input_grad(device, window, dy, filter, epilogue, dx);
  }
}

void conv_weight_grad(Device& device, const Window& window, ConstView x, ConstView dy,
                      GradView dw) {
  begin_pass(device, x);
  if (suits_winograd(window, dy.shape.extent())) {
    winograd_weight_grad(device, window.padding, {x}, dy, dw);
  } else {
    direct_weight_grad(device, window, x, dy, dw);
  }
  zero_padding_rows(device, dy.shape.c, dw);
}

static_assert(kResizeConvUnit % kFilterDepth == 0);

void resize_conv_forward(Device& device, ConstView x, ConstView skip, ConstView w,
                         const Epilogue& epilogue, View y) {
  begin_pass(device, x);
  winograd_convolve(device, Padding::all(1), {skip, x}, {w, Filter::kForward},
                    {y.shape, y, epilogue});
}

void resize_conv_input_grad(Device& device, int64_t split, ConstView dy, ConstView w, GradView dx,
                            GradView dskip) {
  begin_pass(device, dy);
  winograd_convolve(device, Padding::all(1), {dy}, {w, Filter::kBackward},
                    {dy.shape.with_channels(w.shape.c),
                     dskip,
                     {.residual = dskip.adds() ? dskip : ConstView()},
                     split,
                     dx});
}

void resize_conv_weight_grad(Device& device, ConstView x, ConstView skip, ConstView dy,
                             GradView dw) {
  begin_pass(device, x);
  winograd_weight_grad(device, Padding::all(1), {skip, x}, dy, dw);
  zero_padding_rows(device, dy.shape.c, dw);
}

}  // namespace unet::kernels::cpu
